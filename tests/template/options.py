"""The parameters that change a stack's resources, and the selection of them that the tests try."""

DOMAIN = {"DomainName": "hooks.example.com", "CertificateArn": "arn:aws:acm:us-east-1:111122223333:certificate/c"}
QUEUE = {"PublishQueue": "true"}
TOPICS = ["arn:aws:sns:us-east-1:111122223333:orders", "arn:aws:sns:eu-west-1:444455556666:billing-*"]

OPTIONS = {
    "iam": {"IngestAuth": "AWS_IAM"},
    "own-vpc": {"SubnetIds": "subnet-0a", "SecurityGroupId": "sg-0a"},
    "one-zone": {"FixedEgress": "true"},
    "two-zones": {"FixedEgress": "two-zones"},
    "kms": {"KmsKeyArn": "arn:aws:kms:us-east-1:111122223333:key/k"},
    "more-memory": {"MemoryMegabytes": "1024"},
    "sender-memory": {"SenderMemoryMegabytes": "256"},
    "warmed": {"WarmWriteUnits": "20000"},
    "provisioned": {"ProvisionedWriteUnits": "500"},
    "email": {"AlarmEmail": "ops@example.com"},
    "no-dashboard": {"CreateDashboard": "false"},
    "boundary": {"PermissionsBoundaryArn": "arn:aws:iam::111122223333:policy/boundary"},
    "destinations": {"AwsDestinations": "true"},
    "queue": QUEUE,
    "bus": QUEUE | {"EventBusName": "orders", "EventPattern": '{"source": ["acme.orders"]}'},
    "topics": QUEUE | {"PublishTopicArns": ",".join(TOPICS)},
    "proxy": {"PublicUrl": "https://proxy.example.com"},
    "frames": {"PortalFrameAncestors": "https://app.example.com, https://eu.example.com:8443"},
    "domain": DOMAIN,
    "open-domain": DOMAIN | {"KeepFunctionUrlsOpen": "true"},
    "firewall": DOMAIN | {"WebAclArn": "arn:aws:wafv2:us-east-1:111122223333:global/webacl/hooks/a"},
}


def together(*names):
    return {parameter: value for name in names for parameter, value in OPTIONS[name].items()}


# The largest stack that the rules allow.
EVERYTHING = together(
    "two-zones", "kms", "warmed", "provisioned", "email", "boundary", "destinations", "bus", "topics", "frames", "firewall"
)

# Every combination would be thousands of stacks. IngestAuth decides which functions exist, so the largest is tried with both.
SELECTION = {"defaults": {}, **OPTIONS, "everything": EVERYTHING, "everything+iam": EVERYTHING | OPTIONS["iam"]}
