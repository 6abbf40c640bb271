//! The protocols of DynamoDB, SQS, EventBridge, Kinesis and Lambda, whose requests and answers are JSON.

use http::{Request, Response, header::CONTENT_TYPE, request::Builder};
use serde::{Deserialize, Serialize};

use crate::Refusal;

/// `target` names the service and the operation, as in `AmazonSQS.SendMessage`. `version` is the protocol's.
pub fn request(target: &'static str, version: &'static str, body: &impl Serialize) -> Request<Vec<u8>> {
    let body = serde_json::to_vec(body).expect("a request has only text for its keys");
    post(target, version).body(body).expect("the path and the headers are constants")
}

pub(crate) fn post(target: &str, version: &str) -> Builder {
    Request::post("/").header(CONTENT_TYPE, format!("application/x-amz-json-{version}")).header("x-amz-target", target)
}

pub fn read_refusal(answer: &Response<Vec<u8>>) -> Option<Refusal> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Body {
        #[serde(rename = "__type")]
        code: Option<String>,
        #[serde(alias = "Message")]
        message: Option<String>,
    }
    let Body { code, message } = serde_json::from_slice(answer.body()).unwrap_or_default();
    let header = answer.headers().get("x-amzn-errortype").and_then(|value| value.to_str().ok());
    // The code can have a colon and a URL after it, and a namespace and a `#` before it.
    let code = header.or(code.as_deref())?.split(':').next()?.rsplit('#').next()?;
    Some(Refusal { code: code.to_owned(), message: message.unwrap_or_default() })
}
