"""Each role against what its function does. Run under `emulate.py ministack`, after the scenarios, whose calls it reads."""

import json
import os
import re
from pathlib import Path

import pytest
import stack
from transformed import Grant, Stack

FUNCTIONS = ["IngestFunction", "DigestFunction", "FanoutFunction", "SenderFunction", "JanitorFunction", "AdminFunction"]
TEMPLATE = Stack()

# Made by Lambda under the function's role, where MiniStack does not ask. tests/template requires each of them.
BY_LAMBDA = re.compile(r"logs:.*|sqs:(ReceiveMessage|DeleteMessage|GetQueueAttributes) .*|.* EventsTable\.StreamArn")

# Calls that no test here brings about, and what causes them.
UNSEEN = {
    "FanoutFunction": {"dynamodb:GetItem DeliveriesTable.Arn": "an endpoint stops matching while its event is fanned out"},
    "SenderFunction": {
        "dynamodb:Query ConfigTable.Arn": "an ordered endpoint's subscription changed after an earlier event of the key",
        "sqs:ChangeMessageVisibility SlowQueue.Arn": "a message of the slow queue must come back later",
    },
    "JanitorFunction": {
        "sqs:ChangeMessageVisibility JobsQueue.Arn": "a job meets a fault",
        "dynamodb:PartiQLUpdate DeliveriesTable.Arn": "two rows change at the same moment",
    },
}


@pytest.fixture(scope="module")
def decisions():
    """(function, grant, allowed), with resources named as in the template."""
    found = set()
    for line in Path(os.environ["OUTHOOK_TEST_IAM_LOG"]).read_text().splitlines():
        decision = json.loads(line)
        role = re.search(r"-([A-Z][a-z]+)Role-", decision["caller"])[1]
        found.add((f"{role}Function", Grant(decision["action"], logical(decision["resource"])), decision["allowed"]))
    return found


def logical(arn):
    for name in TEMPLATE.all("S3::Bucket"):
        if bucket := re.fullmatch(rf"arn:aws:s3:::[^/]*{name.lower()}[^/]*(/.*)?", arn):
            return f"{name}.Arn" + ("/*" if bucket[1] else "")
    name, index = re.search(r"-([A-Z][A-Za-z]+)-[\w-]+(/index/.+)?$", arn).groups("")
    return f"{name}.Id" if ":secretsmanager:" in arn else f"{name}.Arn{index}"


def test_no_call_was_refused(decisions):
    assert {function for function, _, _ in decisions} == set(FUNCTIONS)
    assert sorted((function, grant) for function, grant, allowed in decisions if not allowed) == []


@pytest.mark.parametrize("function", FUNCTIONS)
def test_every_grant_is_used(decisions, function):
    used = {grant for caller, grant, _ in decisions if caller == function}
    # S3 consults it to choose between 404 and 403.
    if Grant("s3:GetObject", "PayloadBucket.Arn/*") in TEMPLATE.grants(function):
        used.add(Grant("s3:ListBucket", "PayloadBucket.Arn"))
    # Lambda itself writes there, under fan-out's role, when it gives up on a batch.
    if function == "FanoutFunction":
        used |= {grant for grant in TEMPLATE.grants(function) if grant.resource.startswith("StreamFailureBucket.")}
    unused = {f"{grant.action} {grant.resource}" for grant in TEMPLATE.grants(function) - used}
    unused = sorted(grant for grant in unused if not BY_LAMBDA.fullmatch(grant) and grant not in UNSEEN.get(function, {}))
    assert not unused, "\n".join(unused)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_table_actions_granted_are_those_in_the_binary(function):
    """The linker drops the calls that a function cannot reach, so this covers paths that no test takes."""
    binary = (stack.ROOT / ".aws-sam/build" / function / "bootstrap").read_bytes()
    operations = stack.client("dynamodb").meta.service_model.operation_names
    # A name counts unless it is only part of a longer one. "Query" is in every binary, so one without the protocol has none.
    text = binary.replace(b"ScanIndexForward", b"") if b"DynamoDB_20120810" in binary else b""
    linked = {name for name in operations if text.count(name.encode()) > text.count(f"Batch{name}".encode())}
    granted = {grant.action.split(":")[1] for grant in TEMPLATE.grants(function) if re.match(r"\w+Table\.Arn", grant.resource)}
    # A transaction is authorised as its single writes.
    within_transactions = {"PutItem", "DeleteItem"} if "TransactWriteItems" in linked else set()
    # So is a batch of statements. Admin creates at most one row for a request, so it never inserts in a batch.
    verbs = {"PartiQLUpdate": b'UPDATE "'} | ({"PartiQLInsert": b'INSERT INTO "'} if function != "AdminFunction" else {})
    linked |= {action for action, verb in verbs.items() if verb in binary}
    assert linked - {"TransactWriteItems", "BatchExecuteStatement"} <= granted <= linked | within_transactions
