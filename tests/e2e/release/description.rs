//! What a program may rely on in `/openapi.json`. The first release's document was one that
//! generators rejected, with seeds as 32-bit signed numbers, so how it spells a schema is not kept.

use serde_json::{Map, Value, json};

/// Each operation with its name, parameters and kinds of reply, and each schema with its fields.
pub fn outline(document: &Value) -> Value {
    let operation = |operation: &Value| {
        let parameters: Vec<_> = items(&operation["parameters"])
            .map(|it| json!([it["name"], it["in"], it["required"], kind(&it["schema"])]))
            .collect();
        let content = |body: &Value| each(&body["content"], |media| kind(&media["schema"]));
        json!({
            "id": operation["operationId"],
            "security": operation["security"],
            "parameters": parameters,
            "request": content(&operation["requestBody"]),
            "responses": each(&operation["responses"], content),
        })
    };
    let schema = |schema: &Value| {
        let values = schema.get("enum").unwrap_or(&schema["examples"]);
        json!({"fields": fields(schema, document), "values": values})
    };
    json!({
        "paths": each(&document["paths"], |methods| each(methods, operation)),
        "schemas": each(&document["components"]["schemas"], schema),
    })
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

fn each(object: &Value, map: impl Fn(&Value) -> Value) -> Value {
    object.as_object().into_iter().flatten().map(|(name, value)| (name, map(value))).collect()
}

/// Those of the schema itself, and of every part that it is made of.
fn fields(schema: &Value, document: &Value) -> Map<String, Value> {
    let own = schema["properties"].as_object().into_iter().flatten();
    let target = schema["$ref"].as_str().and_then(|to| document.pointer(&to[1..]));
    let parts = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|keyword| items(&schema[keyword]));
    let inherited = parts.chain(target).flat_map(|part| fields(part, document));
    own.map(|(name, field)| (name.clone(), kind(field))).chain(inherited).collect()
}

/// The schema that it refers to, or else its type. Null is always the last choice, and is left out.
fn kind(schema: &Value) -> Value {
    match (schema["oneOf"].get(0), schema.get("$ref")) {
        (Some(choice), _) => kind(choice),
        (None, Some(target)) => target.clone(),
        (None, None) => schema["type"].get(0).unwrap_or(&schema["type"]).clone(),
    }
}

#[test]
fn a_lost_seed_or_route_shows_in_the_outline() {
    use super::Release;
    use super::exchange::find_loss;

    let routes = Release::first().json("routes.json");
    let then = &items(&routes).find(|it| it["request"] == "/openapi.json").unwrap()["answer"];
    for (parent, name, loss) in [
        ("/components/schemas/Seeds/properties", "seed", ".schemas.DayRecord.fields.seed is gone"),
        ("/paths/~1v1~1runs/post/responses", "201", ".paths./v1/runs.post.responses.201 is gone"),
    ] {
        let mut now = then.clone();
        now.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(name);
        assert_eq!(find_loss(&outline(then), &outline(&now), &[]).as_deref(), Some(loss));
    }
}
