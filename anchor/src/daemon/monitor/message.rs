//! News of an alert, in the form that each chat service takes.
//!
//! A detail may quote an outside server. So in no form can its words mention anyone, hide a link
//! behind other text or reach a header.

use fairplay_protocol::Timestamp;
use reqwest::RequestBuilder;
use serde_json::json;

use crate::config::WebhookFormat;

/// Discord refuses more than 2,000 characters. Limits here are in bytes, which are never fewer.
const DISCORD_LIMIT: usize = 2000;
/// Google Chat has refused more than 4,096 characters, and ntfy makes an attachment of 4,096 bytes.
/// Teams takes 28 KB, which this stays below however it is encoded.
const LIMIT: usize = 4000;
/// Discord's flag for a message whose links get no previews.
const SUPPRESS_EMBEDS: u32 = 1 << 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Firing,
    Resolved,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Self::Firing => "firing",
            Self::Resolved => "resolved",
        }
    }
}

pub struct Message {
    pub alert: &'static str,
    pub status: Status,
    pub detail: String,
    pub contract: String,
    pub time: Timestamp,
}

impl Message {
    /// Such as `[FIRING] seed_late`. It has only our own words, so it is safe in a header.
    pub fn headline(&self) -> String {
        format!("[{}] {}", self.status.name().to_uppercase(), self.alert)
    }

    /// Gives `request` the body and headers that `format` calls for.
    pub fn write(&self, format: WebhookFormat, request: RequestBuilder) -> RequestBuilder {
        let Self { alert, status, detail, contract, time } = self;
        let text = format!("{} on {contract}: {detail}", self.headline());
        match format {
            WebhookFormat::Slack => request.json(&json!({
                "text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
                "alert": alert, "status": status.name(), "detail": detail,
                "contract": contract, "time": time,
            })),
            WebhookFormat::Discord => request.json(&json!({
                "content": one_line(&text.replace("](", "] ("), DISCORD_LIMIT),
                "allowed_mentions": {"parse": []},
                "flags": SUPPRESS_EMBEDS,
            })),
            // It refuses a field that it does not know. Mentions and named links are written in angle
            // brackets, which it has no escape for.
            WebhookFormat::GoogleChat => {
                let text = text.replace('<', "‹").replace('>', "›").replace("](", "] (");
                request
                    .header("content-type", "application/json; charset=UTF-8")
                    .json(&json!({"text": one_line(&text, LIMIT)}))
            }
            // Markdown is not read in a `TextRun`, and a mention would need an entry of its own.
            WebhookFormat::Teams => {
                let run = json!({"type": "TextRun", "text": one_line(&text, LIMIT)});
                let card = json!({
                    "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
                    "type": "AdaptiveCard",
                    "version": "1.2",
                    "body": [{"type": "RichTextBlock", "inlines": [run]}],
                });
                let attachment = json!({
                    "contentType": "application/vnd.microsoft.card.adaptive",
                    "contentUrl": null,
                    "content": card,
                });
                request.json(&json!({"type": "message", "attachments": [attachment]}))
            }
            // It shows the body as it is, and takes the rest from headers.
            WebhookFormat::Ntfy => {
                let (priority, icon) = match status {
                    Status::Firing => ("high", "warning"),
                    Status::Resolved => ("default", "white_check_mark"),
                };
                request
                    .header("content-type", "text/plain; charset=utf-8")
                    .header("title", self.headline())
                    .header("priority", priority)
                    .header("tags", icon)
                    .body(one_line(&format!("{contract}: {detail}"), LIMIT))
            }
        }
    }
}

/// `text` without control characters, cut to at most `limit` bytes.
fn one_line(text: &str, limit: usize) -> String {
    let mut line = text.replace(char::is_control, " ");
    if line.len() > limit {
        line.truncate(line.floor_char_boundary(limit - '…'.len_utf8()));
        line.push('…');
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(format: WebhookFormat, detail: &str) -> reqwest::Request {
        let message = Message {
            alert: "seed_late",
            status: Status::Firing,
            detail: detail.into(),
            contract: "ST1.board".into(),
            time: Timestamp::new(7),
        };
        let client = fairplay_chain_clients::http_client().unwrap();
        message.write(format, client.post("http://127.0.0.1/never-sent")).build().unwrap()
    }

    fn body(request: &reqwest::Request) -> &str {
        str::from_utf8(request.body().unwrap().as_bytes().unwrap()).unwrap()
    }

    #[test]
    fn slack_gets_the_body_of_the_first_release() {
        let request = request(WebhookFormat::Slack, "<!channel> &lt;");
        let expected = concat!(
            r#"{"alert":"seed_late","contract":"ST1.board","detail":"<!channel> &lt;","#,
            r#""status":"firing","#,
            r#""text":"[FIRING] seed_late on ST1.board: &lt;!channel&gt; &amp;lt;","time":7}"#,
        );
        assert_eq!(body(&request), expected);
        assert_eq!(request.headers()["content-type"], "application/json");
    }

    #[test]
    fn a_detail_reaches_no_header() {
        let request = request(WebhookFormat::Ntfy, "a\r\nEmail: b");
        assert_eq!(request.headers(), self::request(WebhookFormat::Ntfy, "").headers());
        assert_eq!(body(&request), "ST1.board: a  Email: b");
    }

    #[test]
    fn a_line_is_cut_between_characters() {
        assert_eq!([8, 7, 6].map(|limit| one_line("µµµµ", limit)), ["µµµµ", "µµ…", "µ…"]);
    }
}
