//! The answers of an imitation of STS.

use crate::Reply;

/// Answers `GetCallerIdentity`.
pub fn caller_in(account: &str) -> Reply {
    xml(200, &format!("<Arn>arn:aws:sts::{account}:assumed-role/dev/outhook</Arn>"))
}

/// Answers `AssumeRole`. The credentials have the access key `ASSUMED`.
pub fn assume_role(is_let_in: bool) -> Reply {
    if !is_let_in {
        return xml(403, "<Error><Code>AccessDenied</Code><Message>No entry</Message></Error>");
    }
    let keys = "<AccessKeyId>ASSUMED</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>";
    xml(200, &format!("<Credentials>{keys}</Credentials>"))
}

fn xml(status: u16, body: &str) -> Reply {
    Reply::status(status).body(format!("<Answer>{body}</Answer>"))
}
