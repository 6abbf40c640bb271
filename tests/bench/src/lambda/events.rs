//! Lambda's events, with the fields and the sizes that AWS gives them, since reading them takes time.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

const ID: &str = "5f0c9a52-7d1e-4b36-9c48-2e6a81d3b7f4";
const HOST: &str = "bench.invalid";
const RECEIPT_CHARS: usize = 400;

pub(crate) const TRACE: &str = "Root=1-6b49d200-0c5e3a7f91d24b68a1f07e35;Parent=3d9b1c7e5a2f4806;Sampled=0";

pub(crate) fn url_request(method: &str, path: &str, key: &str, body: String) -> Value {
    let headers = json!({
        "host": HOST, "authorization": format!("Bearer {key}"), "content-type": "application/json",
        "content-length": body.len().to_string(), "accept": "*/*", "user-agent": "bench/1.0", "x-amzn-trace-id": TRACE,
        "x-amzn-tls-version": "TLSv1.3", "x-amzn-tls-cipher-suite": "TLS_AES_128_GCM_SHA256",
        "x-forwarded-for": "192.0.2.1", "x-forwarded-port": "443", "x-forwarded-proto": "https",
    });
    let context = json!({
        "accountId": "anonymous", "apiId": "bench", "domainName": HOST, "domainPrefix": "bench", "requestId": ID,
        "http": {"method": method, "path": path, "protocol": "HTTP/1.1", "sourceIp": "192.0.2.1", "userAgent": "bench/1.0"},
        "routeKey": "$default", "stage": "$default", "time": "15/Jan/2027:08:00:00 +0000", "timeEpoch": 1_800_000_000_000_u64,
    });
    json!({
        "version": "2.0", "routeKey": "$default", "rawPath": path, "rawQueryString": "", "headers": headers,
        "requestContext": context, "body": body, "isBase64Encoded": false,
    })
}

/// Only the document is the event's own.
pub(crate) fn stream_record(number: usize, document: &[u8]) -> Value {
    let image = json!({
        "pk": {"S": ID}, "lp": {"S": "tenant#0"}, "ls": {"S": ID}, "t": {"S": "order.placed"}, "x": {"N": "1800000000"},
        "d": {"B": STANDARD.encode(document)},
    });
    let change = json!({
        "ApproximateCreationDateTime": 1_800_000_000, "Keys": {"pk": {"S": ID}}, "NewImage": image,
        "SequenceNumber": format!("{number:026}"), "SizeBytes": document.len(), "StreamViewType": "NEW_IMAGE",
    });
    json!({
        "awsRegion": "us-east-1", "eventID": ID, "eventName": "INSERT", "eventSource": "aws:dynamodb", "eventVersion": "1.1",
        "eventSourceARN": "arn:aws:dynamodb:us-east-1:0:table/events/stream/2027-01-15T08:00:00.000", "dynamodb": change,
    })
}

pub(crate) fn queue_record(number: usize, body: &str) -> Value {
    let attributes = json!({
        "ApproximateReceiveCount": "1", "ApproximateFirstReceiveTimestamp": "1800000000000", "SentTimestamp": "1800000000000",
        "SenderId": ID, "MessageGroupId": "tenant", "AWSTraceHeader": TRACE,
    });
    json!({
        "messageId": format!("{number:036}"), "receiptHandle": "r".repeat(RECEIPT_CHARS), "body": body,
        "attributes": attributes, "messageAttributes": {}, "md5OfBody": ID, "eventSource": "aws:sqs",
        "eventSourceARN": "arn:aws:sqs:us-east-1:0:main", "awsRegion": "us-east-1",
    })
}
