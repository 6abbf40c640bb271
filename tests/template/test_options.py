"""The options cost a default stack nothing, and those that do not fit together fail the deploy."""

import json
import re
from pathlib import Path

import pytest
from options import DOMAIN, OPTIONS, QUEUE, together
from transformed import Stack, source

PINNED = Path(__file__).with_name("default_stack.txt")


def test_a_default_stack_has_only_the_pinned_resources_grants_and_variables(default):
    """If every stack should gain or lose one, edit default_stack.txt."""
    found = {f"{name} is {resource['Type']}" for name, resource in default.resources.items()}
    for function in default.all("Lambda::Function"):
        found |= {f"{function} may {grant.action} {grant.resource}" for grant in default.grants(function)}
        own = set(default.variables(function)) - set(source()["Globals"]["Function"]["Environment"]["Variables"])
        found |= {f"{function} has {name}" for name in own}
    found |= {f"Globals has {name}" for name in source()["Globals"]["Function"]["Environment"]["Variables"]}
    assert found == set(PINNED.read_text().splitlines())


def test_the_selection_tries_each_condition_both_ways(stacks):
    for condition in source()["Conditions"]:
        assert {stack.holds(condition) for stack in stacks.values()} == {True, False}, f"add an option for {condition}"


def test_the_template_accepts_each_selected_stack(stack):
    assert stack.broken_rules() == []
    for name, value in stack.parameters.items():
        assert re.fullmatch(source()["Parameters"][name].get("AllowedPattern", ".*"), value), name


def test_nothing_refers_to_a_resource_that_the_stack_lacks(stack):
    absent = set(source()["Resources"]) - set(stack.resources)
    used = [[resource.get("Properties"), resource.get("DependsOn")] for resource in stack.resources.values()]
    used += [stack.output(name) for name in stack.outputs]
    assert set(re.findall(r"\w+", json.dumps(used))) & absent == set()


@pytest.mark.parametrize(
    ("parameters", "rule"),
    [
        (together("one-zone", "own-vpc"), "FixedEgressMakesItsOwnVpc"),
        (OPTIONS["bus"] | {"PublishQueue": "false"}, "BusesAndTopicsNeedTheQueue"),
        (OPTIONS["topics"] | {"PublishQueue": "false"}, "BusesAndTopicsNeedTheQueue"),
        (QUEUE | {"EventBusName": "default"}, "BusNeedsAPattern"),
        (OPTIONS["bus"] | {"EventBusName": ""}, "PatternNeedsABus"),
        (DOMAIN | {"CertificateArn": ""}, "DomainNeedsACertificate"),
        (DOMAIN | {"DomainName": ""}, "CertificateAndFirewallNeedADomain"),
        ({"WebAclArn": OPTIONS["firewall"]["WebAclArn"]}, "CertificateAndFirewallNeedADomain"),
        (together("domain", "proxy"), "DomainIsThePublicUrl"),
    ],
)
def test_options_that_do_not_fit_together_fail_the_deploy(parameters, rule):
    assert Stack(**parameters).broken_rules() == [rule]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DomainName", "https://hooks.example.com"),
        ("DomainName", "*.example.com"),
        ("CertificateArn", "arn:aws:acm:eu-west-1:111122223333:certificate/c"),
        ("WebAclArn", "arn:aws:wafv2:us-east-1:111122223333:regional/webacl/hooks/a"),
        ("PublicUrl", "https://example.com/hooks"),
        ("PortalFrameAncestors", "app.example.com"),
        ("PortalFrameAncestors", "https://a.example https://b.example"),
        ("TenantPointer", "tenant"),
        ("TenantPointer", "/a~b"),
        ("EventPattern", '{"source":'),
        ("EventPattern", "{source:[acme]}"),
        ("PublishTopicArns", "arn:aws:sns:us-east-1:*:orders"),
        ("PublishTopicArns", "arn:aws:sns:us-east-1:111122223333:orders.fifo"),
    ],
)
def test_a_value_that_cannot_work_fails_the_deploy(name, value):
    assert not re.fullmatch(source()["Parameters"][name]["AllowedPattern"], value)


def test_provisioned_capacity_scales_the_deliveries_table_and_each_index_and_leaves_the_events_on_demand(stacks):
    stack = stacks["provisioned"]
    tables = stack.all("DynamoDB::Table")
    assert [name for name, table in tables.items() if table["BillingMode"] == "PROVISIONED"] == ["DeliveriesTable"]

    table = tables["DeliveriesTable"]
    parts = {"": table} | {f"/index/{index['IndexName']}": index for index in table["GlobalSecondaryIndexes"]}
    starts = {(path, kind): units for path, part in parts.items() for kind, units in part["ProvisionedThroughput"].items()}
    targets = stack.all("ApplicationAutoScaling::ScalableTarget")
    scaled = {(it["ResourceId"].partition("Table")[2], it["ScalableDimension"].split(":")[2]): it["MinCapacity"] for it in targets.values()}
    assert scaled == starts and len(scaled) == 8
    for policy in stack.all("ApplicationAutoScaling::ScalingPolicy").values():
        kind = targets.pop(policy["ScalingTargetId"])["ScalableDimension"].split(":")[2].removesuffix("Units")
        metric = policy["TargetTrackingScalingPolicyConfiguration"]["PredefinedMetricSpecification"]["PredefinedMetricType"]
        assert metric == f"DynamoDB{kind}Utilization"
    assert targets == {}


@pytest.mark.parametrize(
    ("parameters", "sender", "others"),
    [({}, 128, 256), ({"MemoryMegabytes": "1024"}, 1024, 1024), ({"SenderMemoryMegabytes": "512"}, 512, 256)],
)
def test_the_sender_has_less_memory_unless_either_parameter_raises_it(parameters, sender, others):
    stack = Stack(**parameters)
    assert [int(stack[name]["MemorySize"]) for name in ["SenderFunction", "IngestFunction"]] == [sender, others]


def test_a_filter_makes_the_metric_that_ingest_does_not_declare(default):
    [made] = default["AcceptedFilter"]["MetricTransformations"]
    assert (made["MetricNamespace"], made["MetricName"]) == ("Outhook", "Accepted")
    assert made["Dimensions"] == [{"Key": "Stack", "Value": "$.Stack"}]
