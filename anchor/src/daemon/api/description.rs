//! What the OpenAPI description needs beyond what the handlers generate.

use bytes::Bytes;
use serde_json::{Value, json};
use utoipa::openapi::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};

/// The document to serve.
pub fn finish(mut description: OpenApi) -> Bytes {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", bearer);
    let mut document = json!(description);
    allow_absent_parts(&mut document);
    document.to_string().into()
}

/// utoipa describes a flattened `Option` as its fields or null. An object is never null, so that
/// would require the fields: a pending day, which has none of them, would not fit.
fn allow_absent_parts(schema: &mut Value) {
    for part in schema.get_mut("allOf").and_then(Value::as_array_mut).into_iter().flatten() {
        let mut choices = part["oneOf"].as_array().cloned().unwrap_or_default();
        if let Some(null) = choices.iter_mut().find(|choice| choice["type"] == "null") {
            *null = json!({"type": "object"});
            *part = json!({"anyOf": choices});
        }
    }
    match schema {
        Value::Object(fields) => fields.values_mut().for_each(allow_absent_parts),
        Value::Array(items) => items.iter_mut().for_each(allow_absent_parts),
        _ => {}
    }
}
