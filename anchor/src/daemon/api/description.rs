//! Makes what the handlers say of themselves into an OpenAPI document that client generators read
//! rightly.

use bytes::Bytes;
use serde_json::{Map, Value, json};
use utoipa::openapi::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};

/// Later versions add values to these, and a generated enum would fail on the first new one.
const GROWING_ENUMS: [&str; 2] = ["Code", "HoldKind"];

/// The document to serve.
pub fn finish(mut description: OpenApi) -> Bytes {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    let mut document = json!(description);

    for operation in values(&mut document["paths"]).flat_map(values) {
        describe_problems(&mut operation["responses"]);
    }
    for name in GROWING_ENUMS {
        let schema = document["components"]["schemas"][name].as_object_mut();
        let schema = schema.expect("a route's reply holds it");
        let known = schema.remove("enum").expect("it is an enum");
        schema.insert("examples".into(), known);
    }
    let original = document.clone();
    simplify(&mut document, &original);
    document.to_string().into()
}

fn values(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.as_object_mut().into_iter().flat_map(Map::values_mut)
}

/// Any route may answer with a problem. A 202 is one too, and each route that has one lists it,
/// or a generated client would read it as that route's success.
fn describe_problems(responses: &mut Value) {
    let schema = json!({"$ref": "#/components/schemas/Problem"});
    responses["default"] = json!({"description": "A problem. Its `code` says which"});
    for status in ["202", "default"] {
        if let Some(response) = responses.get_mut(status) {
            response["content"] = json!({"application/problem+json": {"schema": schema}});
        }
    }
}

/// Rewrites every schema under `node`. References are looked up in `original`.
fn simplify(node: &mut Value, original: &Value) {
    if node.get("allOf").is_some() {
        *node = merged(node, original);
    }
    leave_out_null(node);
    // The format is signed, so half of all seeds, and the testnet's chain id, would not fit.
    if node.get("format").is_some_and(|format| format == "int32") {
        node["format"] = "int64".into();
        node["maximum"] = u32::MAX.into();
    }
    match node {
        Value::Object(fields) => fields.values_mut().for_each(|field| simplify(field, original)),
        Value::Array(items) => items.iter_mut().for_each(|item| simplify(item, original)),
        _ => {}
    }
}

/// One plain object in place of a struct's flattened parts. Generators lose the fields of a part
/// that is optional, such as a day's seed.
fn merged(schema: &Value, original: &Value) -> Value {
    let mut whole = json!({"type": "object", "properties": {}, "required": []});
    if let Some(description) = schema.get("description") {
        whole["description"] = description.clone();
    }
    add_fields(&mut whole, schema, true, original);
    whole
}

fn add_fields(whole: &mut Value, part: &Value, is_required: bool, original: &Value) {
    let list = |keyword: &str| part[keyword].as_array().into_iter().flatten();
    if let Some(target) = part["$ref"].as_str().and_then(|to| original.pointer(&to[1..])) {
        add_fields(whole, target, is_required, original);
    }
    list("allOf").for_each(|inner| add_fields(whole, inner, is_required, original));
    list("oneOf").for_each(|inner| add_fields(whole, inner, false, original));
    for (name, field) in part["properties"].as_object().into_iter().flatten() {
        whole["properties"][name] = field.clone();
    }
    if let Some(required) = whole["required"].as_array_mut().filter(|_| is_required) {
        required.extend(list("required").cloned());
    }
}

/// A field without a value is left out, and never null. So it needs no wrapper type in a client.
fn leave_out_null(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    if let Some([kind, null]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice)
        && null == "null"
    {
        schema.insert("type".into(), kind.clone());
    }
    if let Some([Value::Object(choice), null]) =
        schema.get("oneOf").and_then(Value::as_array).map(Vec::as_slice)
        && null["type"] == "null"
    {
        schema.extend(choice.clone());
        schema.remove("oneOf");
    }
}
