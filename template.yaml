AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Outhook, outgoing webhooks. docs/deploy.md explains the parameters and docs/runbook.md the alarms.

Metadata:
  # W1030 finds the empty default of SubnetIds, which only a stack outside a VPC has.
  cfn-lint: {config: {ignore_checks: [W1030]}}

Parameters:
  Architecture:
    Description: The processor that the functions were built for. infra/deploy builds for it.
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
  AlarmEmail:
    Description: An address to subscribe to the alarm topic.
    Type: String
    Default: ""
    AllowedPattern: ^([^@\s]+@[^@\s]+)?$
    ConstraintDescription: must be one email address, or empty
  IngestAuth:
    Description: NONE lets publishers in by API key, AWS_IAM by SigV4.
    Type: String
    Default: NONE
    AllowedValues: [NONE, AWS_IAM]
  SenderConcurrency:
    Description: The most senders at once for healthy endpoints. Each posts up to ten deliveries at a time.
    Type: Number
    Default: 50
    MinValue: 2
    MaxValue: 1000
  SlowSenderConcurrency:
    Description: The most senders at once for slow or failing endpoints.
    Type: Number
    Default: 20
    MinValue: 2
    MaxValue: 1000
  JobConcurrency:
    Description: The most janitors at once for background work (bursts, wide fan-outs, many retries, recovery, erasure).
    Type: Number
    Default: 10
    MinValue: 2
    MaxValue: 1000
  FanoutParallelism:
    Description: Fan-out invocations at once for each stream shard.
    Type: Number
    Default: 2
    MinValue: 1
    MaxValue: 10
  MemoryMegabytes:
    Description: The memory of each function but the sender, which also sets its share of a CPU.
    Type: Number
    Default: 256
    MinValue: 256
    MaxValue: 3008
  SenderMemoryMegabytes:
    Description: The sender's memory. With 0 it has 128, since it mostly waits for receivers, or MemoryMegabytes if that has been raised.
    Type: String
    Default: "0"
    AllowedValues: ["0", "128", "256", "512", "1024", "1769"]
  WarmWriteUnits:
    Description: Write units a second to pre-warm the event and delivery tables and their indexes for, at a one-off fee. 0 keeps DynamoDB's 4,000.
    Type: String
    Default: "0"
    AllowedPattern: ^(0|[4-9]\d{3}|[1-9]\d{4,5})$
    ConstraintDescription: must be 0, or from 4000 to 999999
  ProvisionedWriteUnits:
    Description: The least write units a second of the deliveries table, which auto scaling raises. 0 keeps it on demand. `outhook doctor` says which value pays.
    Type: String
    Default: "0"
    AllowedValues: ["0", "20", "40", "100", "200", "500", "1000", "2000", "5000"]
  PointInTimeRecovery:
    Description: Continuous backups of the tables.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  KmsKeyArn:
    Description: A customer-managed key for the tables, buckets, queues and secrets.
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[A-Za-z0-9-]+)?$
    ConstraintDescription: must be a key's ARN (not an alias or a bare id), or empty
  PermissionsBoundaryArn:
    Description: A managed policy to set as the permissions boundary of every role.
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:iam::(\d{12}|aws):policy/\S+)?$
    ConstraintDescription: must be a managed policy's ARN, or empty
  FixedEgress:
    Description: >-
      Makes a VPC and a NAT gateway, so that webhooks come from a fixed address. In us-east-1, true (one zone and one address)
      costs $36.50 a month and two-zones (two addresses) $73, plus $0.045 a GB.
    Type: String
    Default: "false"
    AllowedValues: ["false", "true", two-zones]
  SubnetIds:
    Description: Private subnets of your own with a NAT gateway, in place of FixedEgress.
    Type: CommaDelimitedList
    Default: ""
  SecurityGroupId:
    Description: A security group in the VPC of SubnetIds.
    Type: String
    Default: ""
    AllowedPattern: ^(sg-[0-9a-f]+)?$
    ConstraintDescription: must be one security group id, or empty
  LogRetentionDays:
    Description: How long logs are kept.
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 180, 365]
  CreateDashboard:
    Description: An account's first three CloudWatch dashboards are free, and each further one is $3 a month.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  AwsDestinations:
    Description: Lets endpoints be queues, topics, buses, streams, functions and buckets, reached through a role of the customer's.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]

  # Publishing from AWS.
  PublishQueue:
    Description: Adds an SQS queue whose messages are published as events.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  PublishQueueConcurrency:
    Description: The most functions at once that read the publishing queue. Each takes up to ten messages at a time.
    Type: Number
    Default: 10
    MinValue: 2
    MaxValue: 1000
  TenantPointer:
    Description: A JSON Pointer to the tenant's id in the detail of an EventBridge event.
    Type: String
    Default: /tenant
    MaxLength: 200
    AllowedPattern: ^(/([^/~]|~[01])*)+$
    ConstraintDescription: must be a JSON Pointer such as /customer/id, in at most 200 characters
  EventBusName:
    Description: An EventBridge bus of this account and region, such as default. Its events that match EventPattern go to the publishing queue.
    Type: String
    Default: ""
    AllowedPattern: ^[A-Za-z0-9._/-]{0,256}$
    ConstraintDescription: must be a bus's name (not its ARN), or empty
  EventPattern:
    Description: An EventBridge event pattern, in JSON.
    Type: String
    Default: ""
    MaxLength: 2048
    AllowedPattern: ^(\s*\{\s*"[\s\S]*\}\s*)?$
    ConstraintDescription: must be a JSON object, or empty. SAM cuts a value at its first space unless it is in quotes, which infra/deploy adds
  PublishTopicArns:
    Description: Comma-separated SNS topics that may send to the publishing queue. A topic's name may contain *.
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:sns:[a-z0-9-]+:\d{12}:[\w*-]+(,arn:[a-z-]+:sns:[a-z0-9-]+:\d{12}:[\w*-]+)*)?$
    ConstraintDescription: must be the ARNs of standard topics, separated by commas without spaces, or empty

  # Your own domain.
  DomainName:
    Description: Serves the API, publishing and the portal under this name, through CloudFront. The functions' own URLs then answer 403.
    Type: String
    Default: ""
    MaxLength: 100
    AllowedPattern: ^(([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]*[a-z0-9])?$
    ConstraintDescription: must be a name in lower case such as hooks.example.com, or empty
  CertificateArn:
    Description: An ACM certificate for DomainName. CloudFront needs it in us-east-1, wherever the stack is.
    Type: String
    Default: ""
    AllowedPattern: ^(arn:aws:acm:us-east-1:\d{12}:certificate/[A-Za-z0-9-]+)?$
    ConstraintDescription: must be the ARN of a certificate in us-east-1, or empty
  WebAclArn:
    Description: An AWS WAF web ACL with the scope CLOUDFRONT, to put in front of DomainName.
    Type: String
    Default: ""
    AllowedPattern: ^(arn:aws:wafv2:us-east-1:\d{12}:global/webacl/[\w-]+/[A-Za-z0-9-]+)?$
    ConstraintDescription: must be the ARN of a global web ACL in us-east-1, or empty
  KeepFunctionUrlsOpen:
    Description: Set this to true while callers move to DomainName. Until it is false again, anyone can go around the firewall.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]

  # The settings. Their lengths keep each function's environment within Lambda's 4 KB.
  AllowedNetworks:
    Description: Comma-separated private CIDR ranges that tenants with private_networks may reach.
    Type: String
    Default: ""
    MaxLength: 300
    AllowedPattern: ^( *[0-9A-Fa-f.:]+/\d{1,3} *,?)*$
    ConstraintDescription: must be CIDR ranges such as 10.1.0.0/16,10.2.0.7/32, in at most 300 characters
  DnsServer:
    Description: The resolver's ip:port. Empty is the system's.
    Type: String
    Default: ""
    MaxLength: 47
    AllowedPattern: ^(([0-9.]+|\[[0-9A-Fa-f:]+\]):\d{1,5})?$
    ConstraintDescription: must be an address and a port such as 10.0.0.2:53, or empty
  ExtraCaCertificates:
    Description: PEM roots to trust for receivers, beside the public ones. Write line breaks as \n.
    Type: String
    Default: ""
    MaxLength: 2048
    AllowedPattern: ^([\s\S]*-----BEGIN CERTIFICATE-----[\s\S]+-----END CERTIFICATE-----[\s\S]*)?$
    ConstraintDescription: must be whole PEM certificates, or empty. SAM cuts a value at its first space unless it is in quotes, which infra/deploy adds
  TimeoutSeconds:
    Description: One whole attempt, from DNS to the response.
    Type: Number
    Default: 15
    MinValue: 1
    MaxValue: 40
  RetrySchedule:
    Description: Waits between attempts, in seconds. [] is no retry.
    Type: String
    Default: 5,60,300,1800,7200,18000,36000,36000
    MaxLength: 150
    AllowedPattern: ^\[?[0-9, ]*\]?$
    ConstraintDescription: must be seconds such as 5,60,300, in at most 150 characters
  BreakerFailures:
    Description: Failed deliveries in a row that switch an endpoint off.
    Type: Number
    Default: 10
    MinValue: 1
    MaxValue: 1000000
  BreakerMinSeconds:
    Description: How long ago the first of those failures must be.
    Type: Number
    Default: 3600
    MinValue: 0
    MaxValue: 31536000
  RetentionDays:
    Description: How long events and deliveries are kept. It must outlast RetrySchedule.
    Type: Number
    Default: 30
    MinValue: 1
    MaxValue: 365
  ResponseLogBytes:
    Description: How much of a failing response is kept.
    Type: Number
    Default: 4096
    MinValue: 0
    MaxValue: 102400
  StrictEventTypes:
    Description: Refuse events whose type is not in the catalogue.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  RequireHttps:
    Description: Refuse new endpoints and token URLs that start with http://.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  Signature:
    Description: One more signature on every request. Give stripe, shopify, github, slack or svix, or a scheme's JSON.
    Type: String
    Default: ""
    MaxLength: 280
    AllowedPattern: ^(|stripe|shopify|github|slack|svix|\{.*\})$
    ConstraintDescription: must be stripe, shopify, github, slack, svix or a JSON object
  Responses:
    Description: What statuses mean for every endpoint, such as 4xx=retry,302=success.
    Type: String
    Default: ""
    MaxLength: 120
    AllowedPattern: ^([2-5]([0-9][0-9]|xx)=(success|retry|fail)(, ?|$))*$
    ConstraintDescription: must be like 4xx=retry,302=success
  HeaderPrefix:
    Description: Starts the names of the event, delivery, timestamp and signature headers.
    Type: String
    Default: X-Webhook
    AllowedPattern: ^[A-Za-z0-9_-]{0,40}$
    ConstraintDescription: must be at most 40 letters, digits, hyphens and underscores
  SignatureHeader:
    Description: Empty is HeaderPrefix plus -Signature.
    Type: String
    Default: ""
    AllowedPattern: ^[A-Za-z0-9_-]{0,50}$
    ConstraintDescription: must be at most 50 letters, digits, hyphens and underscores
  UserAgent:
    Description: Empty is Outhook and its version.
    Type: String
    Default: ""
    AllowedPattern: ^[ -~]{0,80}$
    ConstraintDescription: must be at most 80 ASCII characters
  StripeApiUrl:
    Description: Where Stripe sources fetch objects.
    Type: String
    Default: https://api.stripe.com
    AllowedPattern: ^(https?://\S{1,70})?$
    ConstraintDescription: must be an http(s) URL of at most 70 characters after the scheme
  GithubApiUrl:
    Description: Where GitHub sources fetch objects.
    Type: String
    Default: https://api.github.com
    AllowedPattern: ^(https?://\S{1,70})?$
    ConstraintDescription: must be an http(s) URL of at most 70 characters after the scheme
  PublicUrl:
    Description: The origin under which a proxy of your own serves Outhook. Portal links and sources' URLs start with it. DomainName sets it for you.
    Type: String
    Default: ""
    MaxLength: 108
    AllowedPattern: ^(https?://[A-Za-z0-9.-]+(:\d{1,5})?/?)?$
    ConstraintDescription: must be a scheme and a host with no path, such as https://hooks.example.com, or empty
  PortalFrameAncestors:
    Description: Comma-separated origins that may show the portal in a frame.
    Type: String
    Default: ""
    MaxLength: 400
    AllowedPattern: ^(https?://[A-Za-z0-9.*-]+(:\d{1,5})?/?(, ?|$))*$
    ConstraintDescription: must be origins such as https://app.example.com,https://eu.example.com, in at most 400 characters

Rules:
  SubnetsNeedASecurityGroup:
    RuleCondition: !Equals [!Ref SecurityGroupId, ""]
    Assertions:
      - Assert: {"Fn::EachMemberEquals": [!Ref SubnetIds, ""]}
        AssertDescription: SubnetIds needs a SecurityGroupId.
  # A rule cannot add up a schedule of your own. `outhook doctor` does.
  RetriesFitInOneDay:
    RuleCondition: !Equals [!Ref RetentionDays, "1"]
    Assertions:
      - Assert: !Not [{"Fn::Contains": [["", "5,60,300,1800,7200,18000,36000,36000"], !Ref RetrySchedule]}]
        AssertDescription: The default RetrySchedule outlasts one day. With RetentionDays=1, give waits that add up to less than 72000 seconds.
  FixedEgressMakesItsOwnVpc:
    RuleCondition: !Not [!Equals [!Ref FixedEgress, "false"]]
    Assertions:
      - Assert: !And [{"Fn::EachMemberEquals": [!Ref SubnetIds, ""]}, !Equals [!Ref SecurityGroupId, ""]]
        AssertDescription: FixedEgress makes a VPC of its own. Leave SubnetIds and SecurityGroupId empty.
  BusesAndTopicsNeedTheQueue:
    RuleCondition: !Equals [!Ref PublishQueue, "false"]
    Assertions:
      - Assert: !And [!Equals [!Ref EventBusName, ""], !Equals [!Ref EventPattern, ""], !Equals [!Ref PublishTopicArns, ""]]
        AssertDescription: EventBusName, EventPattern and PublishTopicArns need PublishQueue=true.
  BusNeedsAPattern:
    RuleCondition: !Equals [!Ref EventPattern, ""]
    Assertions:
      - Assert: !Equals [!Ref EventBusName, ""]
        AssertDescription: EventBusName needs an EventPattern.
  PatternNeedsABus:
    RuleCondition: !Equals [!Ref EventBusName, ""]
    Assertions:
      - Assert: !Equals [!Ref EventPattern, ""]
        AssertDescription: EventPattern needs an EventBusName. The account's own bus is named default.
  DomainNeedsACertificate:
    RuleCondition: !Equals [!Ref CertificateArn, ""]
    Assertions:
      - Assert: !Equals [!Ref DomainName, ""]
        AssertDescription: DomainName needs a CertificateArn.
  CertificateAndFirewallNeedADomain:
    RuleCondition: !Equals [!Ref DomainName, ""]
    Assertions:
      - Assert: !And [!Equals [!Ref CertificateArn, ""], !Equals [!Ref WebAclArn, ""]]
        AssertDescription: CertificateArn and WebAclArn need a DomainName.
  DomainIsThePublicUrl:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Equals [!Ref PublicUrl, ""]
        AssertDescription: DomainName sets the public URL. Leave PublicUrl empty.

Mappings:
  # What goes with each ProvisionedWriteUnits. A delivery that succeeds at once reads nothing, and writes to no index.
  LeastUnits:
    "0": {TableReads: 1, Index: 1}
    "20": {TableReads: 4, Index: 1}
    "40": {TableReads: 8, Index: 2}
    "100": {TableReads: 20, Index: 5}
    "200": {TableReads: 40, Index: 10}
    "500": {TableReads: 100, Index: 25}
    "1000": {TableReads: 200, Index: 50}
    "2000": {TableReads: 400, Index: 100}
    "5000": {TableReads: 1000, Index: 250}

Conditions:
  IngestByKey: !Equals [!Ref IngestAuth, NONE]
  IngestByIam: !Equals [!Ref IngestAuth, AWS_IAM]
  HasSenderMemory: !Not [!Equals [!Ref SenderMemoryMegabytes, "0"]]
  HasDefaultMemory: !Equals [!Ref MemoryMegabytes, "256"]
  HasFixedEgress: !Not [!Equals [!Ref FixedEgress, "false"]]
  HasSecondZone: !Equals [!Ref FixedEgress, two-zones]
  InVpc: !Or [!Not [!Equals [!Ref SecurityGroupId, ""]], !Condition HasFixedEgress]
  HasKmsKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  Warmed: !Not [!Equals [!Ref WarmWriteUnits, "0"]]
  Provisioned: !Not [!Equals [!Ref ProvisionedWriteUnits, "0"]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasDashboard: !Equals [!Ref CreateDashboard, "true"]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryArn, ""]]
  HasAwsDestinations: !Equals [!Ref AwsDestinations, "true"]
  HasPublishQueue: !Equals [!Ref PublishQueue, "true"]
  HasEventRule: !And [!Condition HasPublishQueue, !Not [!Equals [!Ref EventPattern, ""]]]
  HasTopics: !And [!Condition HasPublishQueue, !Not [!Equals [!Ref PublishTopicArns, ""]]]
  HasRuleOrTopics: !Or [!Condition HasEventRule, !Condition HasTopics]
  HasPublicUrl: !Not [!Equals [!Ref PublicUrl, ""]]
  HasFrameAncestors: !Not [!Equals [!Ref PortalFrameAncestors, ""]]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  HasWebAcl: !Not [!Equals [!Ref WebAclArn, ""]]
  OnlyByDomain: !And [!Condition HasDomain, !Equals [!Ref KeepFunctionUrlsOpen, "false"]]
  IngestOnlyByDomain: !And [!Condition OnlyByDomain, !Condition IngestByKey]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: !Ref MemoryMegabytes
    Timeout: 60
    LoggingConfig:
      LogGroup: !Ref Logs
      LogFormat: JSON
      # Metric lines have no level and count as INFO, so a higher level would drop them.
      ApplicationLogLevel: INFO
      # Keeps Lambda's own lines for failed invocations only.
      SystemLogLevel: WARN
    Environment:
      Variables:
        OUTHOOK_STACK: !Ref AWS::StackName
        OUTHOOK_EVENTS_TABLE: !Ref EventsTable
        OUTHOOK_DELIVERIES_TABLE: !Ref DeliveriesTable
        OUTHOOK_CONFIG_TABLE: !Ref ConfigTable
        OUTHOOK_PAYLOAD_BUCKET: !Ref PayloadBucket
        OUTHOOK_ALLOWED_NETWORKS: !Ref AllowedNetworks
        OUTHOOK_DNS_SERVER: !Ref DnsServer
        OUTHOOK_EXTRA_CA_CERTIFICATES: !Ref ExtraCaCertificates
        OUTHOOK_TIMEOUT_SECONDS: !Ref TimeoutSeconds
        OUTHOOK_RETRY_SCHEDULE: !Ref RetrySchedule
        OUTHOOK_BREAKER_FAILURES: !Ref BreakerFailures
        OUTHOOK_BREAKER_MIN_SECONDS: !Ref BreakerMinSeconds
        OUTHOOK_RETENTION_DAYS: !Ref RetentionDays
        OUTHOOK_RESPONSE_LOG_BYTES: !Ref ResponseLogBytes
        OUTHOOK_STRICT_EVENT_TYPES: !Ref StrictEventTypes
        OUTHOOK_HEADER_PREFIX: !Ref HeaderPrefix
        OUTHOOK_SIGNATURE_HEADER: !Ref SignatureHeader
        OUTHOOK_USER_AGENT: !Ref UserAgent
        OUTHOOK_STRIPE_API_URL: !Ref StripeApiUrl
        OUTHOOK_GITHUB_API_URL: !Ref GithubApiUrl

Resources:
  # ---- Data. It outlives the stack, and has no fixed names, so that stacks can share an account.

  EventsTable:
    Type: AWS::DynamoDB::Table
    # checkov:skip=CKV_AWS_119:KmsKeyArn chooses the key.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: lp, AttributeType: S}
        - {AttributeName: ls, AttributeType: S}
      KeySchema: [{AttributeName: pk, KeyType: HASH}]
      GlobalSecondaryIndexes:
        - IndexName: by-time
          KeySchema: [{AttributeName: lp, KeyType: HASH}, {AttributeName: ls, KeyType: RANGE}]
          Projection: {ProjectionType: INCLUDE, NonKeyAttributes: [t]}
          WarmThroughput: !If [Warmed, {WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]
      StreamSpecification: {StreamViewType: NEW_IMAGE}
      TimeToLiveSpecification: {AttributeName: x, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: !Ref PointInTimeRecovery}
      SSESpecification: !If [HasKmsKey, {SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn}, !Ref AWS::NoValue]
      WarmThroughput: !If [Warmed, {WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]

  DeliveriesTable:
    Type: AWS::DynamoDB::Table
    # checkov:skip=CKV_AWS_119:KmsKeyArn chooses the key.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: !If [Provisioned, PROVISIONED, PAY_PER_REQUEST]
      ProvisionedThroughput: !If
        - Provisioned
        - WriteCapacityUnits: !Ref ProvisionedWriteUnits
          ReadCapacityUnits: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, TableReads]
        - !Ref AWS::NoValue
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: dp, AttributeType: S}
        - {AttributeName: ds, AttributeType: "N"}
        - {AttributeName: tp, AttributeType: S}
        - {AttributeName: ep, AttributeType: S}
        - {AttributeName: es, AttributeType: S}
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema: [{AttributeName: dp, KeyType: HASH}, {AttributeName: ds, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
          ProvisionedThroughput: !If
            - Provisioned
            - WriteCapacityUnits: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
              ReadCapacityUnits: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
            - !Ref AWS::NoValue
          WarmThroughput: !If [Warmed, {WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]
        - IndexName: trouble
          KeySchema: [{AttributeName: tp, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
          ProvisionedThroughput: !If
            - Provisioned
            - WriteCapacityUnits: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
              ReadCapacityUnits: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
            - !Ref AWS::NoValue
          WarmThroughput: !If [Warmed, {WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]
        - IndexName: by-event
          KeySchema: [{AttributeName: ep, KeyType: HASH}, {AttributeName: es, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
          ProvisionedThroughput: !If
            - Provisioned
            - WriteCapacityUnits: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
              ReadCapacityUnits: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
            - !Ref AWS::NoValue
          WarmThroughput: !If [Warmed, {WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]
      TimeToLiveSpecification: {AttributeName: x, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: !Ref PointInTimeRecovery}
      SSESpecification: !If [HasKmsKey, {SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn}, !Ref AWS::NoValue]
      WarmThroughput: !If [Warmed, {WriteUnitsPerSecond: !Ref WarmWriteUnits}, !Ref AWS::NoValue]

  # Auto scaling keeps 70% of each capacity in use, up to the quota of a new account. It uses its service-linked role.
  DeliveriesWriteScaling:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Condition: Provisioned
    Properties:
      ServiceNamespace: dynamodb
      ResourceId: !Sub table/${DeliveriesTable}
      ScalableDimension: dynamodb:table:WriteCapacityUnits
      MinCapacity: !Ref ProvisionedWriteUnits
      MaxCapacity: 40000

  DeliveriesWriteTracking:
    Type: AWS::ApplicationAutoScaling::ScalingPolicy
    Condition: Provisioned
    Properties:
      PolicyName: outhook
      PolicyType: TargetTrackingScaling
      ScalingTargetId: !Ref DeliveriesWriteScaling
      TargetTrackingScalingPolicyConfiguration:
        TargetValue: 70
        PredefinedMetricSpecification: {PredefinedMetricType: DynamoDBWriteCapacityUtilization}

  DeliveriesReadScaling:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Condition: Provisioned
    Properties:
      ServiceNamespace: dynamodb
      ResourceId: !Sub table/${DeliveriesTable}
      ScalableDimension: dynamodb:table:ReadCapacityUnits
      MinCapacity: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, TableReads]
      MaxCapacity: 40000

  DeliveriesReadTracking:
    Type: AWS::ApplicationAutoScaling::ScalingPolicy
    Condition: Provisioned
    Properties:
      PolicyName: outhook
      PolicyType: TargetTrackingScaling
      ScalingTargetId: !Ref DeliveriesReadScaling
      TargetTrackingScalingPolicyConfiguration:
        TargetValue: 70
        PredefinedMetricSpecification: {PredefinedMetricType: DynamoDBReadCapacityUtilization}

  DueIndexWriteScaling:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Condition: Provisioned
    Properties:
      ServiceNamespace: dynamodb
      ResourceId: !Sub table/${DeliveriesTable}/index/due
      ScalableDimension: dynamodb:index:WriteCapacityUnits
      MinCapacity: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
      MaxCapacity: 40000

  DueIndexWriteTracking:
    Type: AWS::ApplicationAutoScaling::ScalingPolicy
    Condition: Provisioned
    Properties:
      PolicyName: outhook
      PolicyType: TargetTrackingScaling
      ScalingTargetId: !Ref DueIndexWriteScaling
      TargetTrackingScalingPolicyConfiguration:
        TargetValue: 70
        PredefinedMetricSpecification: {PredefinedMetricType: DynamoDBWriteCapacityUtilization}

  DueIndexReadScaling:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Condition: Provisioned
    Properties:
      ServiceNamespace: dynamodb
      ResourceId: !Sub table/${DeliveriesTable}/index/due
      ScalableDimension: dynamodb:index:ReadCapacityUnits
      MinCapacity: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
      MaxCapacity: 40000

  DueIndexReadTracking:
    Type: AWS::ApplicationAutoScaling::ScalingPolicy
    Condition: Provisioned
    Properties:
      PolicyName: outhook
      PolicyType: TargetTrackingScaling
      ScalingTargetId: !Ref DueIndexReadScaling
      TargetTrackingScalingPolicyConfiguration:
        TargetValue: 70
        PredefinedMetricSpecification: {PredefinedMetricType: DynamoDBReadCapacityUtilization}

  TroubleIndexWriteScaling:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Condition: Provisioned
    Properties:
      ServiceNamespace: dynamodb
      ResourceId: !Sub table/${DeliveriesTable}/index/trouble
      ScalableDimension: dynamodb:index:WriteCapacityUnits
      MinCapacity: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
      MaxCapacity: 40000

  TroubleIndexWriteTracking:
    Type: AWS::ApplicationAutoScaling::ScalingPolicy
    Condition: Provisioned
    Properties:
      PolicyName: outhook
      PolicyType: TargetTrackingScaling
      ScalingTargetId: !Ref TroubleIndexWriteScaling
      TargetTrackingScalingPolicyConfiguration:
        TargetValue: 70
        PredefinedMetricSpecification: {PredefinedMetricType: DynamoDBWriteCapacityUtilization}

  TroubleIndexReadScaling:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Condition: Provisioned
    Properties:
      ServiceNamespace: dynamodb
      ResourceId: !Sub table/${DeliveriesTable}/index/trouble
      ScalableDimension: dynamodb:index:ReadCapacityUnits
      MinCapacity: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
      MaxCapacity: 40000

  TroubleIndexReadTracking:
    Type: AWS::ApplicationAutoScaling::ScalingPolicy
    Condition: Provisioned
    Properties:
      PolicyName: outhook
      PolicyType: TargetTrackingScaling
      ScalingTargetId: !Ref TroubleIndexReadScaling
      TargetTrackingScalingPolicyConfiguration:
        TargetValue: 70
        PredefinedMetricSpecification: {PredefinedMetricType: DynamoDBReadCapacityUtilization}

  ByEventIndexWriteScaling:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Condition: Provisioned
    Properties:
      ServiceNamespace: dynamodb
      ResourceId: !Sub table/${DeliveriesTable}/index/by-event
      ScalableDimension: dynamodb:index:WriteCapacityUnits
      MinCapacity: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
      MaxCapacity: 40000

  ByEventIndexWriteTracking:
    Type: AWS::ApplicationAutoScaling::ScalingPolicy
    Condition: Provisioned
    Properties:
      PolicyName: outhook
      PolicyType: TargetTrackingScaling
      ScalingTargetId: !Ref ByEventIndexWriteScaling
      TargetTrackingScalingPolicyConfiguration:
        TargetValue: 70
        PredefinedMetricSpecification: {PredefinedMetricType: DynamoDBWriteCapacityUtilization}

  ByEventIndexReadScaling:
    Type: AWS::ApplicationAutoScaling::ScalableTarget
    Condition: Provisioned
    Properties:
      ServiceNamespace: dynamodb
      ResourceId: !Sub table/${DeliveriesTable}/index/by-event
      ScalableDimension: dynamodb:index:ReadCapacityUnits
      MinCapacity: !FindInMap [LeastUnits, !Ref ProvisionedWriteUnits, Index]
      MaxCapacity: 40000

  ByEventIndexReadTracking:
    Type: AWS::ApplicationAutoScaling::ScalingPolicy
    Condition: Provisioned
    Properties:
      PolicyName: outhook
      PolicyType: TargetTrackingScaling
      ScalingTargetId: !Ref ByEventIndexReadScaling
      TargetTrackingScalingPolicyConfiguration:
        TargetValue: 70
        PredefinedMetricSpecification: {PredefinedMetricType: DynamoDBReadCapacityUtilization}

  ConfigTable:
    Type: AWS::DynamoDB::Table
    # checkov:skip=CKV_AWS_119:KmsKeyArn chooses the key.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: lp, AttributeType: S}
        - {AttributeName: ls, AttributeType: "N"}
      KeySchema: [{AttributeName: pk, KeyType: HASH}, {AttributeName: sk, KeyType: RANGE}]
      GlobalSecondaryIndexes:
        - IndexName: failing
          KeySchema: [{AttributeName: lp, KeyType: HASH}, {AttributeName: ls, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: x, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: !Ref PointInTimeRecovery}
      SSESpecification: !If [HasKmsKey, {SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn}, !Ref AWS::NoValue]

  # The janitor sets this bucket's expiry rule. One that followed RetentionDays at once would take the payloads of older events.
  PayloadBucket:
    Type: AWS::S3::Bucket
    # checkov:skip=CKV_AWS_18:Only the functions use it.
    # checkov:skip=CKV_AWS_21:Objects are written once and must be gone when they expire or are erased.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration: {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - BucketKeyEnabled: true
            ServerSideEncryptionByDefault: !If [HasKmsKey, {SSEAlgorithm: "aws:kms", KMSMasterKeyID: !Ref KmsKeyArn}, {SSEAlgorithm: AES256}]

  # Stream batches that fan-out gave up on. Only an S3 destination keeps the records themselves.
  StreamFailureBucket:
    Type: AWS::S3::Bucket
    # checkov:skip=CKV_AWS_18:Only the functions use it.
    # checkov:skip=CKV_AWS_21:Objects are written once and must be gone when they expire or are erased.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    # S3 checks that it may publish when the notification is set.
    DependsOn: AlarmTopicPolicy
    Properties:
      PublicAccessBlockConfiguration: {BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true}
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - BucketKeyEnabled: true
            ServerSideEncryptionByDefault: !If [HasKmsKey, {SSEAlgorithm: "aws:kms", KMSMasterKeyID: !Ref KmsKeyArn}, {SSEAlgorithm: AES256}]
      LifecycleConfiguration:
        Rules: [{Id: retention, Status: Enabled, ExpirationInDays: !Ref RetentionDays}]
      NotificationConfiguration:
        TopicConfigurations: [{Event: "s3:ObjectCreated:*", Topic: !Ref AlarmTopic}]

  # Never edit a ring's GenerateSecretString or give it a Name: either replaces the key that every stored secret is sealed under.
  KeyRing:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: Outhook's keys for endpoint secrets. The config table cannot be read without them.
      KmsKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      GenerateSecretString:
        SecretStringTemplate: '{"current":"k1"}'
        GenerateStringKey: k1
        PasswordLength: 64
        ExcludePunctuation: true

  SourceRing:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: Outhook's keys for the secrets of sources.
      KmsKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      GenerateSecretString:
        SecretStringTemplate: '{"current":"k1"}'
        GenerateStringKey: k1
        PasswordLength: 64
        ExcludePunctuation: true

  AdminKey:
    Type: AWS::SecretsManager::Secret
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Description: Outhook's admin API key.
      KmsKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      GenerateSecretString: {PasswordLength: 48, ExcludePunctuation: true}

  # ---- Queues. Visibility is six times the function's timeout, as Lambda advises. A dead letter keeps its first
  # enqueue time, so the dead-letter queue retains for longer than the others.

  MainQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 360
      MessageRetentionPeriod: 604800
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 20}
      KmsMasterKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  SlowQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 360
      MessageRetentionPeriod: 604800
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 20}
      KmsMasterKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  JobsQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 360
      MessageRetentionPeriod: 604800
      RedrivePolicy: {deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 20}
      KmsMasterKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Metadata:
      # This is where redriving ends.
      cfn-lint: {config: {ignore_checks: [ES6000]}}
    Properties:
      MessageRetentionPeriod: 1209600
      KmsMasterKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  # ---- Functions. Each CodeUri is the whole workspace, so that even `sam build --cached` sees a change to a shared crate.

  IngestFunction:
    Type: AWS::Serverless::Function
    # checkov:skip=CKV_AWS_115:Reserving concurrency fails in a new account.
    # checkov:skip=CKV_AWS_116:Never invoked asynchronously.
    # checkov:skip=CKV_AWS_117:Reaches only public APIs.
    # checkov:skip=CKV_AWS_173:The environment holds no secret.
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: outhook-ingest}
      # Event ids in Logs, which expires, take the place of traces.
      cfn-lint: {config: {ignore_checks: [WS1000, WS1004]}}
    Properties:
      CodeUri: .
      Description: Accepts and stores events
      Role: !GetAtt IngestRole.Arn
      Timeout: 30
      Environment:
        Variables:
          OUTHOOK_SOURCE_RING: !GetAtt SourceRing.Id
          OUTHOOK_DIGEST_FUNCTION: !Ref DigestFunction
          # The role cannot read it. An update changes the variables before the code, and earlier code does not start without it.
          OUTHOOK_ADMIN_KEY_SECRET: !GetAtt AdminKey.Id
          OUTHOOK_INGEST_AUTH: !Ref IngestAuth
          OUTHOOK_ORIGIN_SECRET: !If [IngestOnlyByDomain, !GetAtt OriginSecret.Id, !Ref AWS::NoValue]

  # Written out, because SAM makes no permissions for a FunctionUrlConfig whose AuthType is a parameter.
  IngestFunctionUrl:
    Type: AWS::Lambda::Url
    # checkov:skip=CKV_AWS_258:With NONE, the function checks an API key.
    Properties:
      TargetFunctionArn: !GetAtt IngestFunction.Arn
      AuthType: !Ref IngestAuth

  IngestUrlPermission:
    Type: AWS::Lambda::Permission
    Condition: IngestByKey
    Properties:
      FunctionName: !Ref IngestFunction
      Principal: "*"
      Action: lambda:InvokeFunctionUrl
      FunctionUrlAuthType: NONE

  IngestInvokePermission:
    Type: AWS::Lambda::Permission
    Condition: IngestByKey
    Properties:
      FunctionName: !Ref IngestFunction
      Principal: "*"
      Action: lambda:InvokeFunction
      InvokedViaFunctionUrl: true

  PublishPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: IngestByIam
    Properties:
      Description: Lets a caller publish events to Outhook
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: lambda:InvokeFunctionUrl
            Resource: !GetAtt IngestFunction.Arn
            Condition: {StringEquals: {"lambda:FunctionUrlAuthType": AWS_IAM}}
          - Effect: Allow
            Action: lambda:InvokeFunction
            Resource: !GetAtt IngestFunction.Arn
            Condition: {Bool: {"lambda:InvokedViaFunctionUrl": "true"}}

  InboundFunction:
    Type: AWS::Serverless::Function
    # checkov:skip=CKV_AWS_115:Reserving concurrency fails in a new account.
    # checkov:skip=CKV_AWS_116:Never invoked asynchronously.
    # checkov:skip=CKV_AWS_117:Reaches only public APIs.
    # checkov:skip=CKV_AWS_173:The environment holds no secret.
    Condition: IngestByIam
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: outhook-ingest}
      # Event ids in Logs, which expires, take the place of traces.
      cfn-lint: {config: {ignore_checks: [WS1000, WS1004]}}
    Properties:
      CodeUri: .
      Description: Accepts the webhooks of providers, which cannot sign with SigV4
      Role: !GetAtt IngestRole.Arn
      Timeout: 30
      FunctionUrlConfig: {AuthType: NONE}
      Environment:
        Variables:
          OUTHOOK_SOURCE_RING: !GetAtt SourceRing.Id
          OUTHOOK_DIGEST_FUNCTION: !Ref DigestFunction
          OUTHOOK_ADMIN_KEY_SECRET: !GetAtt AdminKey.Id
          OUTHOOK_ORIGIN_SECRET: !If [OnlyByDomain, !GetAtt OriginSecret.Id, !Ref AWS::NoValue]

  DigestFunction:
    Type: AWS::Serverless::Function
    # checkov:skip=CKV_AWS_115:Reserving concurrency fails in a new account.
    # checkov:skip=CKV_AWS_116:Never invoked asynchronously.
    # checkov:skip=CKV_AWS_117:Reaches only public APIs.
    # checkov:skip=CKV_AWS_173:The environment holds no secret.
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: outhook-digest}
      # It takes no part in an event's path, and logs to Logs, which expires.
      cfn-lint: {config: {ignore_checks: [WS1000, WS1004]}}
    Properties:
      CodeUri: .
      Description: Gives ingest the admin key's digest, so that ingest need not read the key
      Role: !GetAtt DigestRole.Arn
      Timeout: 10
      Environment:
        Variables:
          OUTHOOK_ADMIN_KEY_SECRET: !GetAtt AdminKey.Id

  FanoutFunction:
    Type: AWS::Serverless::Function
    # The janitor is updated first, because that of release 0.1.0 would drop the events that fan-out spills.
    DependsOn: JanitorFunction
    # checkov:skip=CKV_AWS_115:Reserving concurrency fails in a new account.
    # checkov:skip=CKV_AWS_116:Never invoked asynchronously.
    # checkov:skip=CKV_AWS_117:Reaches only public APIs.
    # checkov:skip=CKV_AWS_173:The environment holds no secret.
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: outhook-fanout}
      # Event ids in Logs, which expires, take the place of traces.
      cfn-lint: {config: {ignore_checks: [WS1000, WS1004]}}
    Properties:
      CodeUri: .
      Description: Turns stored events into deliveries
      Role: !GetAtt FanoutRole.Arn
      Environment:
        Variables:
          OUTHOOK_MAIN_QUEUE: !Ref MainQueue
          OUTHOOK_JOBS_QUEUE: !Ref JobsQueue

  StreamMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: !Ref FanoutFunction
      EventSourceArn: !GetAtt EventsTable.StreamArn
      # LATEST can miss events while the mapping is created or updated.
      StartingPosition: TRIM_HORIZON
      FilterCriteria: {Filters: [{Pattern: '{"eventName":["INSERT","MODIFY"]}'}]}
      ParallelizationFactor: !Ref FanoutParallelism
      FunctionResponseTypes: [ReportBatchItemFailures]
      BisectBatchOnFunctionError: true
      MaximumRetryAttempts: 50
      # The stream drops a record silently at 24 hours.
      MaximumRecordAgeInSeconds: 79200
      DestinationConfig: {OnFailure: {Destination: !GetAtt StreamFailureBucket.Arn}}

  SenderFunction:
    Type: AWS::Serverless::Function
    # checkov:skip=CKV_AWS_115:Reserving concurrency fails in a new account.
    # checkov:skip=CKV_AWS_116:Never invoked asynchronously.
    # checkov:skip=CKV_AWS_173:The environment holds no secret.
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: outhook-sender}
      # Event ids in Logs, which expires, take the place of traces.
      cfn-lint: {config: {ignore_checks: [WS1000, WS1004]}}
    Properties:
      CodeUri: .
      Description: Signs and posts deliveries
      Role: !GetAtt SenderRole.Arn
      # A Ref here would crash checkov, which merges this value with that of Globals.
      MemorySize: !If [HasSenderMemory, !Sub "${SenderMemoryMegabytes}", !If [HasDefaultMemory, 128, !Sub "${MemoryMegabytes}"]]
      # Each delivery of an ordering key wakes the next. Lambda would take that for a loop, and stop it at the 16th.
      RecursiveLoop: Allow
      VpcConfig: !If
        - HasFixedEgress
        - SubnetIds: !If [HasSecondZone, [!Ref FirstPrivateSubnet, !Ref SecondPrivateSubnet], [!Ref FirstPrivateSubnet]]
          SecurityGroupIds: [!Ref EgressSecurityGroup]
        - !If [InVpc, {SubnetIds: !Ref SubnetIds, SecurityGroupIds: [!Ref SecurityGroupId]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          OUTHOOK_MAIN_QUEUE: !Ref MainQueue
          OUTHOOK_SLOW_QUEUE: !Ref SlowQueue
          OUTHOOK_SIGNATURE: !Ref Signature
          OUTHOOK_RESPONSES: !Ref Responses
          OUTHOOK_JOBS_QUEUE: !Ref JobsQueue
          OUTHOOK_KEY_RING: !GetAtt KeyRing.Id
          OUTHOOK_AWS_PRINCIPALS: !If [HasAwsDestinations, !GetAtt SenderRole.Arn, !Ref AWS::NoValue]
          # It fetches from no provider, and Lambda has room for only 4 KB of variables.
          OUTHOOK_STRIPE_API_URL: ""
          OUTHOOK_GITHUB_API_URL: ""

  # No batching window on any queue: one can add 20 s when traffic is quiet.
  MainMapping:
    Type: AWS::Lambda::EventSourceMapping
    Metadata:
      # The queue's redrive policy is the failure destination.
      cfn-lint: {config: {ignore_checks: [ES1001]}}
    Properties:
      FunctionName: !Ref SenderFunction
      EventSourceArn: !GetAtt MainQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: !Ref SenderConcurrency}

  SlowMapping:
    Type: AWS::Lambda::EventSourceMapping
    Metadata:
      # The queue's redrive policy is the failure destination.
      cfn-lint: {config: {ignore_checks: [ES1001]}}
    Properties:
      FunctionName: !Ref SenderFunction
      EventSourceArn: !GetAtt SlowQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: !Ref SlowSenderConcurrency}

  JanitorFunction:
    Type: AWS::Serverless::Function
    # checkov:skip=CKV_AWS_115:Reserving concurrency fails in a new account.
    # checkov:skip=CKV_AWS_116:The next run makes up for a failed one.
    # checkov:skip=CKV_AWS_117:Reaches only public APIs.
    # checkov:skip=CKV_AWS_173:The environment holds no secret.
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: outhook-janitor}
      # Event ids in Logs, which expires, take the place of traces. A missed minute needs no dead letter.
      cfn-lint: {config: {ignore_checks: [WS1000, WS1004, ES1007, ES4000]}}
    Properties:
      CodeUri: .
      Description: Wakes what is due and runs jobs
      Role: !GetAtt JanitorRole.Arn
      # Each round of a backlog's job calls the next, for as long as deliveries wait.
      RecursiveLoop: Allow
      Events:
        EachMinute:
          Type: Schedule
          Properties: {Schedule: rate(1 minute)}
      # The next minute's run does whatever a failed one left.
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Environment:
        Variables:
          OUTHOOK_MAIN_QUEUE: !Ref MainQueue
          OUTHOOK_JOBS_QUEUE: !Ref JobsQueue
          OUTHOOK_KEY_RING: !GetAtt KeyRing.Id
          OUTHOOK_SOURCE_RING: !GetAtt SourceRing.Id
          OUTHOOK_STREAM_FAILURE_BUCKET: !Ref StreamFailureBucket

  JobsMapping:
    Type: AWS::Lambda::EventSourceMapping
    Metadata:
      # The queue's redrive policy is the failure destination.
      cfn-lint: {config: {ignore_checks: [ES1001]}}
    Properties:
      FunctionName: !Ref JanitorFunction
      EventSourceArn: !GetAtt JobsQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: !Ref JobConcurrency}

  AdminFunction:
    Type: AWS::Serverless::Function
    # checkov:skip=CKV_AWS_115:Reserving concurrency fails in a new account.
    # checkov:skip=CKV_AWS_116:Never invoked asynchronously.
    # checkov:skip=CKV_AWS_173:The environment holds no secret.
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: outhook-admin}
      # Event ids in Logs, which expires, take the place of traces.
      cfn-lint: {config: {ignore_checks: [WS1000, WS1004]}}
    Properties:
      CodeUri: .
      Description: The admin API and the portal
      Role: !GetAtt AdminRole.Arn
      Timeout: 30
      FunctionUrlConfig: {AuthType: NONE}
      # It resolves a new endpoint's name, and must get the answer that the sender will.
      VpcConfig: !If
        - HasFixedEgress
        - SubnetIds: !If [HasSecondZone, [!Ref FirstPrivateSubnet, !Ref SecondPrivateSubnet], [!Ref FirstPrivateSubnet]]
          SecurityGroupIds: [!Ref EgressSecurityGroup]
        - !If [InVpc, {SubnetIds: !Ref SubnetIds, SecurityGroupIds: [!Ref SecurityGroupId]}, !Ref AWS::NoValue]
      Environment:
        Variables:
          OUTHOOK_MAIN_QUEUE: !Ref MainQueue
          OUTHOOK_JOBS_QUEUE: !Ref JobsQueue
          OUTHOOK_KEY_RING: !GetAtt KeyRing.Id
          OUTHOOK_SOURCE_RING: !GetAtt SourceRing.Id
          OUTHOOK_ADMIN_KEY_SECRET: !GetAtt AdminKey.Id
          OUTHOOK_REQUIRE_HTTPS: !Ref RequireHttps
          OUTHOOK_SIGNATURE: !Ref Signature
          OUTHOOK_RESPONSES: !Ref Responses
          # It connects to no receiver, and Lambda has room for only 4 KB of variables.
          OUTHOOK_EXTRA_CA_CERTIFICATES: ""
          OUTHOOK_INBOUND_URL: !If [IngestByIam, !GetAtt InboundFunctionUrl.FunctionUrl, !GetAtt IngestFunctionUrl.FunctionUrl]
          OUTHOOK_INGEST_AUTH: !If [IngestByIam, AWS_IAM, !Ref AWS::NoValue]
          OUTHOOK_AWS_PRINCIPALS: !If [HasAwsDestinations, !Sub "${SenderRole.Arn},${AdminRole.Arn}", !Ref AWS::NoValue]
          OUTHOOK_PUBLIC_URL: !If [HasDomain, !Sub "https://${DomainName}", !If [HasPublicUrl, !Ref PublicUrl, !Ref AWS::NoValue]]
          OUTHOOK_PORTAL_FRAME_ANCESTORS: !If [HasFrameAncestors, !Ref PortalFrameAncestors, !Ref AWS::NoValue]
          OUTHOOK_ORIGIN_SECRET: !If [OnlyByDomain, !GetAtt OriginSecret.Id, !Ref AWS::NoValue]

  # ---- Permissions. Whoever reads a payload may list its bucket, or S3 would answer 403 for one that is gone.

  FunctionPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: What each of Outhook's functions needs
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt Logs.Arn
          - !If
            - HasKmsKey
            - Effect: Allow
              Action: [kms:Decrypt, kms:GenerateDataKey]
              Resource: !Ref KmsKeyArn
              Condition:
                StringLike:
                  kms:ViaService: ["dynamodb.*.amazonaws.com", "s3.*.amazonaws.com", "secretsmanager.*.amazonaws.com", "sqs.*.amazonaws.com"]
            - !Ref AWS::NoValue

  VpcPolicy:
    Type: AWS::IAM::ManagedPolicy
    # checkov:skip=CKV_AWS_111:Lambda requires these actions on every resource.
    Condition: InVpc
    Properties:
      Description: Lets Lambda, and not the function's code, manage network interfaces
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ec2:AssignPrivateIpAddresses
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
          - Effect: Deny
            Action: ec2:*
            Resource: "*"
            Condition: {"Null": {"lambda:SourceFunctionArn": "false"}}

  IngestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: ingest
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt EventsTable.Arn
              # The counters and logs of ordering keys, and no delivery.
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt DeliveriesTable.Arn
                Condition: {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": "*#order#*"}}
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:GetItem, dynamodb:Query]
                Resource: !GetAtt ConfigTable.Arn
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${PayloadBucket.Arn}/*
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !GetAtt SourceRing.Id
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !GetAtt DigestFunction.Arn
              - !If
                - HasDomain
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !GetAtt OriginSecret.Id
                - !Ref AWS::NoValue

  DigestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: digest
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !GetAtt AdminKey.Id

  FanoutRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: fanout
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:DescribeStream, dynamodb:GetRecords, dynamodb:GetShardIterator, dynamodb:ListStreams]
                Resource: !GetAtt EventsTable.StreamArn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PartiQLInsert, dynamodb:PutItem]
                Resource: !GetAtt DeliveriesTable.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query]
                Resource: !GetAtt ConfigTable.Arn
              # Whoever can write a key's record can make an admin key.
              - Effect: Deny
                Action: [dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: !GetAtt ConfigTable.Arn
                Condition: {"ForAnyValue:StringEquals": {"dynamodb:LeadingKeys": "#keys"}}
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub ${PayloadBucket.Arn}/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt PayloadBucket.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt MainQueue.Arn, !GetAtt JobsQueue.Arn]
              - Effect: Allow
                Action: [s3:ListBucket, s3:PutObject]
                Resource: [!GetAtt StreamFailureBucket.Arn, !Sub "${StreamFailureBucket.Arn}/*"]
                Condition: {StringEquals: {"s3:ResourceAccount": !Ref AWS::AccountId}}

  SenderRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: [!Ref FunctionPolicy, !If [InVpc, !Ref VpcPolicy, !Ref AWS::NoValue]]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: sender
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ChangeMessageVisibility, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                Resource: [!GetAtt MainQueue.Arn, !GetAtt SlowQueue.Arn]
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt EventsTable.Arn
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:GetItem, dynamodb:PartiQLUpdate, dynamodb:PutItem, dynamodb:Query]
                Resource: !GetAtt DeliveriesTable.Arn
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query, dynamodb:UpdateItem]
                Resource: !GetAtt ConfigTable.Arn
              # Whoever can write a key's record can make an admin key.
              - Effect: Deny
                Action: [dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: !GetAtt ConfigTable.Arn
                Condition: {"ForAnyValue:StringEquals": {"dynamodb:LeadingKeys": "#keys"}}
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: !Sub ${PayloadBucket.Arn}/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt PayloadBucket.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt MainQueue.Arn, !GetAtt SlowQueue.Arn, !GetAtt JobsQueue.Arn]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !GetAtt KeyRing.Id
              # A customer's role may be in any account. The external id says for which tenant it is assumed.
              - !If
                - HasAwsDestinations
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource: !Sub arn:${AWS::Partition}:iam::*:role/*
                  Condition: {"Null": {"sts:ExternalId": "false"}}
                - !Ref AWS::NoValue

  JanitorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: janitor
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ChangeMessageVisibility, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                Resource: !GetAtt JobsQueue.Arn
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:BatchWriteItem, dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt EventsTable.Arn
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:GetItem
                  - dynamodb:PartiQLInsert
                  - dynamodb:PartiQLUpdate
                  - dynamodb:PutItem
                  - dynamodb:Query
                Resource: !GetAtt DeliveriesTable.Arn
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:BatchWriteItem, dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query, dynamodb:UpdateItem]
                Resource: !GetAtt ConfigTable.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource: [!Sub "${EventsTable.Arn}/index/by-time", !Sub "${DeliveriesTable.Arn}/index/due", !Sub "${DeliveriesTable.Arn}/index/trouble", !Sub "${DeliveriesTable.Arn}/index/by-event"]
              - Effect: Allow
                Action: [s3:DeleteObject, s3:GetObject, s3:PutObject]
                Resource: !Sub ${PayloadBucket.Arn}/*
              - Effect: Allow
                Action: [s3:GetLifecycleConfiguration, s3:ListBucket, s3:PutLifecycleConfiguration]
                Resource: !GetAtt PayloadBucket.Arn
              - Effect: Allow
                Action: [s3:DeleteObject, s3:GetObject]
                Resource: !Sub ${StreamFailureBucket.Arn}/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt StreamFailureBucket.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt MainQueue.Arn, !GetAtt JobsQueue.Arn]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: [!GetAtt KeyRing.Id, !GetAtt SourceRing.Id]

  AdminRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: [!Ref FunctionPolicy, !If [InVpc, !Ref VpcPolicy, !Ref AWS::NoValue]]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: admin
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt EventsTable.Arn
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:GetItem, dynamodb:PartiQLUpdate, dynamodb:PutItem, dynamodb:Query]
                Resource: !GetAtt DeliveriesTable.Arn
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:DeleteItem, dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query, dynamodb:UpdateItem]
                Resource: !GetAtt ConfigTable.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource: [!Sub "${EventsTable.Arn}/index/by-time", !Sub "${DeliveriesTable.Arn}/index/due", !Sub "${DeliveriesTable.Arn}/index/trouble", !Sub "${DeliveriesTable.Arn}/index/by-event", !Sub "${ConfigTable.Arn}/index/failing"]
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: !Sub ${PayloadBucket.Arn}/*
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt PayloadBucket.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt MainQueue.Arn, !GetAtt JobsQueue.Arn]
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: [!GetAtt KeyRing.Id, !GetAtt SourceRing.Id, !GetAtt AdminKey.Id]
              - !If
                - HasDomain
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !GetAtt OriginSecret.Id
                - !Ref AWS::NoValue
              # It also tries a new endpoint's role without an external id, to prove that the role refuses that.
              - !If
                - HasAwsDestinations
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource: !Sub arn:${AWS::Partition}:iam::*:role/*
                - !Ref AWS::NoValue
              # It refuses the stack's own resources as targets. This call lists at most 100 of them.
              - !If
                - HasAwsDestinations
                - Effect: Allow
                  Action: cloudformation:ListStackResources
                  Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*
                - !Ref AWS::NoValue

  # ---- Publishing from AWS. Until its event is stored, a message is the only copy.

  PublishingQueue:
    Type: AWS::SQS::Queue
    Condition: HasPublishQueue
    Properties:
      MaximumMessageSize: 1048576
      VisibilityTimeout: 180
      MessageRetentionPeriod: 604800
      # The function sets a bad message aside at once. This count is for faults, and lasts five hours.
      RedrivePolicy: {deadLetterTargetArn: !GetAtt RefusedQueue.Arn, maxReceiveCount: 100}
      KmsMasterKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  RefusedQueue:
    Type: AWS::SQS::Queue
    Condition: HasPublishQueue
    Metadata:
      # This is where redriving ends.
      cfn-lint: {config: {ignore_checks: [ES6000]}}
    Properties:
      MaximumMessageSize: 1048576
      MessageRetentionPeriod: 1209600
      KmsMasterKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]

  PublishQueueFunction:
    Type: AWS::Serverless::Function
    # checkov:skip=CKV_AWS_115:Reserving concurrency fails in a new account.
    # checkov:skip=CKV_AWS_116:Never invoked asynchronously.
    # checkov:skip=CKV_AWS_117:Reaches only public APIs.
    # checkov:skip=CKV_AWS_173:The environment holds no secret.
    Condition: HasPublishQueue
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: outhook-ingest}
      # Event ids in Logs, which expires, take the place of traces.
      cfn-lint: {config: {ignore_checks: [WS1000, WS1004]}}
    Properties:
      CodeUri: .
      Description: Stores the events of the publishing queue
      Role: !GetAtt PublishQueueRole.Arn
      Timeout: 30
      Environment:
        Variables:
          OUTHOOK_REFUSED_QUEUE: !Ref RefusedQueue
          OUTHOOK_TENANT_POINTER: !Ref TenantPointer

  PublishQueueMapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasPublishQueue
    Metadata:
      # The queue's redrive policy is the failure destination.
      cfn-lint: {config: {ignore_checks: [ES1001]}}
    Properties:
      FunctionName: !Ref PublishQueueFunction
      EventSourceArn: !GetAtt PublishingQueue.Arn
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: !Ref PublishQueueConcurrency}

  PublishQueueRole:
    Type: AWS::IAM::Role
    Condition: HasPublishQueue
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}]
      ManagedPolicyArns: [!Ref FunctionPolicy]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: publish-queue
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ChangeMessageVisibility, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                Resource: !GetAtt PublishingQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt RefusedQueue.Arn
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt EventsTable.Arn
              # The counters and logs of ordering keys, and no delivery.
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt DeliveriesTable.Arn
                Condition: {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": "*#order#*"}}
              - Effect: Allow
                Action: [dynamodb:BatchGetItem, dynamodb:GetItem, dynamodb:Query]
                Resource: !GetAtt ConfigTable.Arn
              - Effect: Allow
                Action: s3:PutObject
                Resource: !Sub ${PayloadBucket.Arn}/*

  PublishQueuePolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasPublishQueue
    Properties:
      Description: Lets a caller send events to Outhook's publishing queue
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt PublishingQueue.Arn
          - !If
            - HasKmsKey
            - Effect: Allow
              Action: [kms:Decrypt, kms:GenerateDataKey]
              Resource: !Ref KmsKeyArn
              Condition: {StringLike: {"kms:ViaService": "sqs.*.amazonaws.com"}}
            - !Ref AWS::NoValue

  PublishRule:
    Type: AWS::Events::Rule
    Condition: HasEventRule
    Properties:
      Description: Sends matching events to Outhook's publishing queue
      EventBusName: !Ref EventBusName
      EventPattern: !Ref EventPattern
      Targets:
        - Id: outhook
          Arn: !GetAtt PublishingQueue.Arn
          DeadLetterConfig: {Arn: !GetAtt RefusedQueue.Arn}

  # Whoever may send to the queue may publish for every tenant, so each rule and topic is named.
  PublishingQueueAccess:
    Type: AWS::SQS::QueuePolicy
    Condition: HasRuleOrTopics
    Properties:
      Queues: [!Ref PublishingQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - !If
            - HasEventRule
            - Effect: Allow
              Principal: {Service: events.amazonaws.com}
              Action: sqs:SendMessage
              Resource: !GetAtt PublishingQueue.Arn
              Condition: {ArnEquals: {"aws:SourceArn": !GetAtt PublishRule.Arn}}
            - !Ref AWS::NoValue
          - !If
            - HasTopics
            - Effect: Allow
              Principal: {Service: sns.amazonaws.com}
              Action: sqs:SendMessage
              Resource: !GetAtt PublishingQueue.Arn
              Condition: {ArnLike: {"aws:SourceArn": !Split [",", !Ref PublishTopicArns]}}
            - !Ref AWS::NoValue

  RefusedQueueAccess:
    Type: AWS::SQS::QueuePolicy
    Condition: HasEventRule
    Properties:
      Queues: [!Ref RefusedQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt RefusedQueue.Arn
            Condition: {ArnEquals: {"aws:SourceArn": !GetAtt PublishRule.Arn}}

  # ---- Your own domain. CloudFront adds a secret header to each request, and the public functions refuse one without it.
  # Origin access control cannot do that job: it needs each POST to carry its body's hash, which no form or provider sends.

  # Never edit its GenerateSecretString: the functions would get a new value while CloudFront still sends the old one.
  OriginSecret:
    Type: AWS::SecretsManager::Secret
    Condition: HasDomain
    DeletionPolicy: Delete
    UpdateReplacePolicy: Delete
    Properties:
      Description: Shows Outhook's functions that a request came through CloudFront.
      KmsKeyId: !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      GenerateSecretString: {PasswordLength: 48, ExcludePunctuation: true}

  Distribution:
    Type: AWS::CloudFront::Distribution
    # checkov:skip=CKV_AWS_86:Access logs would hold the tokens of portal links and the URLs of sources.
    Condition: HasDomain
    Properties:
      DistributionConfig:
        Enabled: true
        Comment: !Sub Outhook ${AWS::StackName}
        Aliases: [!Ref DomainName]
        ViewerCertificate: {AcmCertificateArn: !Ref CertificateArn, SslSupportMethod: sni-only, MinimumProtocolVersion: TLSv1.2_2021}
        WebACLId: !If [HasWebAcl, !Ref WebAclArn, !Ref AWS::NoValue]
        HttpVersion: http2
        IPV6Enabled: true
        # CloudFront waits longer than the functions' 30 s, so that it never gives up on a request that may still succeed.
        Origins:
          - Id: admin
            DomainName: !Select [2, !Split ["/", !GetAtt AdminFunctionUrl.FunctionUrl]]
            CustomOriginConfig: {OriginProtocolPolicy: https-only, OriginSSLProtocols: [TLSv1.2], OriginReadTimeout: 35}
            OriginCustomHeaders: [{HeaderName: x-outhook-origin, HeaderValue: !Sub "{{resolve:secretsmanager:${OriginSecret.Id}:SecretString}}"}]
          - Id: ingest
            DomainName: !If
              - IngestByIam
              - !Select [2, !Split ["/", !GetAtt InboundFunctionUrl.FunctionUrl]]
              - !Select [2, !Split ["/", !GetAtt IngestFunctionUrl.FunctionUrl]]
            CustomOriginConfig: {OriginProtocolPolicy: https-only, OriginSSLProtocols: [TLSv1.2], OriginReadTimeout: 35}
            OriginCustomHeaders: [{HeaderName: x-outhook-origin, HeaderValue: !Sub "{{resolve:secretsmanager:${OriginSecret.Id}:SecretString}}"}]
        # CloudFront routes by path alone, so admin also takes the publishing routes that share a path with one of its own.
        # Plain HTTP gets 403, because a client that follows a redirect may turn its POST into a GET.
        # The two ids are AWS's policies CachingDisabled and AllViewerExceptHostHeader.
        DefaultCacheBehavior:
          TargetOriginId: admin
          ViewerProtocolPolicy: https-only
          AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
          CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
          OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
        CacheBehaviors:
          - PathPattern: /v1/inbound/*
            TargetOriginId: ingest
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
          # With AWS_IAM, admin refuses a batch as it does a single event.
          - PathPattern: /v1/events/batch
            TargetOriginId: !If [IngestByIam, admin, ingest]
            ViewerProtocolPolicy: https-only
            AllowedMethods: [GET, HEAD, OPTIONS, PUT, PATCH, POST, DELETE]
            CachePolicyId: 4135ea2d-6df8-44a3-9df3-4b5a84be39ad
            OriginRequestPolicyId: b689b0a8-53d0-40ab-baf2-68738e2966ac
        # By default CloudFront keeps an error for ten seconds, and could give one caller's to another.
        CustomErrorResponses:
          - {ErrorCode: 400, ErrorCachingMinTTL: 0}
          - {ErrorCode: 403, ErrorCachingMinTTL: 0}
          - {ErrorCode: 404, ErrorCachingMinTTL: 0}
          - {ErrorCode: 405, ErrorCachingMinTTL: 0}
          - {ErrorCode: 414, ErrorCachingMinTTL: 0}
          - {ErrorCode: 500, ErrorCachingMinTTL: 0}
          - {ErrorCode: 501, ErrorCachingMinTTL: 0}
          - {ErrorCode: 502, ErrorCachingMinTTL: 0}
          - {ErrorCode: 503, ErrorCachingMinTTL: 0}
          - {ErrorCode: 504, ErrorCachingMinTTL: 0}

  # ---- Fixed egress. Customers put the addresses in their firewalls, so the addresses outlive the stack.

  EgressVpc:
    Type: AWS::EC2::VPC
    Condition: HasFixedEgress
    Properties:
      CidrBlock: 10.213.0.0/22
      Tags: [{Key: Name, Value: !Ref AWS::StackName}]

  InternetGateway:
    Type: AWS::EC2::InternetGateway
    Condition: HasFixedEgress

  InternetGatewayAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Condition: HasFixedEgress
    Properties:
      VpcId: !Ref EgressVpc
      InternetGatewayId: !Ref InternetGateway

  PublicRouteTable:
    Type: AWS::EC2::RouteTable
    Condition: HasFixedEgress
    Properties:
      VpcId: !Ref EgressVpc

  InternetRoute:
    Type: AWS::EC2::Route
    Condition: HasFixedEgress
    DependsOn: InternetGatewayAttachment
    Properties:
      RouteTableId: !Ref PublicRouteTable
      DestinationCidrBlock: 0.0.0.0/0
      GatewayId: !Ref InternetGateway

  FirstAddress:
    Type: AWS::EC2::EIP
    Condition: HasFixedEgress
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    DependsOn: InternetGatewayAttachment
    Properties:
      Domain: vpc
      Tags: [{Key: Name, Value: !Sub "${AWS::StackName} egress 1"}]

  FirstPublicSubnet:
    Type: AWS::EC2::Subnet
    Condition: HasFixedEgress
    Properties:
      VpcId: !Ref EgressVpc
      AvailabilityZone: !Select [0, !GetAZs ""]
      CidrBlock: 10.213.0.0/24

  FirstPublicRouting:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: HasFixedEgress
    DependsOn: InternetRoute
    Properties:
      SubnetId: !Ref FirstPublicSubnet
      RouteTableId: !Ref PublicRouteTable

  FirstNatGateway:
    Type: AWS::EC2::NatGateway
    Condition: HasFixedEgress
    DependsOn: FirstPublicRouting
    Properties:
      SubnetId: !Ref FirstPublicSubnet
      AllocationId: !GetAtt FirstAddress.AllocationId

  FirstPrivateSubnet:
    Type: AWS::EC2::Subnet
    Condition: HasFixedEgress
    Properties:
      VpcId: !Ref EgressVpc
      AvailabilityZone: !Select [0, !GetAZs ""]
      CidrBlock: 10.213.2.0/24

  FirstRouteTable:
    Type: AWS::EC2::RouteTable
    Condition: HasFixedEgress
    Properties:
      VpcId: !Ref EgressVpc

  FirstNatRoute:
    Type: AWS::EC2::Route
    Condition: HasFixedEgress
    Properties:
      RouteTableId: !Ref FirstRouteTable
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: !Ref FirstNatGateway

  FirstPrivateRouting:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: HasFixedEgress
    DependsOn: FirstNatRoute
    Properties:
      SubnetId: !Ref FirstPrivateSubnet
      RouteTableId: !Ref FirstRouteTable

  SecondAddress:
    Type: AWS::EC2::EIP
    Condition: HasSecondZone
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    DependsOn: InternetGatewayAttachment
    Properties:
      Domain: vpc
      Tags: [{Key: Name, Value: !Sub "${AWS::StackName} egress 2"}]

  SecondPublicSubnet:
    Type: AWS::EC2::Subnet
    Condition: HasSecondZone
    Properties:
      VpcId: !Ref EgressVpc
      AvailabilityZone: !Select [1, !GetAZs ""]
      CidrBlock: 10.213.1.0/24

  SecondPublicRouting:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: HasSecondZone
    DependsOn: InternetRoute
    Properties:
      SubnetId: !Ref SecondPublicSubnet
      RouteTableId: !Ref PublicRouteTable

  SecondNatGateway:
    Type: AWS::EC2::NatGateway
    Condition: HasSecondZone
    DependsOn: SecondPublicRouting
    Properties:
      SubnetId: !Ref SecondPublicSubnet
      AllocationId: !GetAtt SecondAddress.AllocationId

  SecondPrivateSubnet:
    Type: AWS::EC2::Subnet
    Condition: HasSecondZone
    Properties:
      VpcId: !Ref EgressVpc
      AvailabilityZone: !Select [1, !GetAZs ""]
      CidrBlock: 10.213.3.0/24

  SecondRouteTable:
    Type: AWS::EC2::RouteTable
    Condition: HasSecondZone
    Properties:
      VpcId: !Ref EgressVpc

  SecondNatRoute:
    Type: AWS::EC2::Route
    Condition: HasSecondZone
    Properties:
      RouteTableId: !Ref SecondRouteTable
      DestinationCidrBlock: 0.0.0.0/0
      NatGatewayId: !Ref SecondNatGateway

  SecondPrivateRouting:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: HasSecondZone
    DependsOn: SecondNatRoute
    Properties:
      SubnetId: !Ref SecondPrivateSubnet
      RouteTableId: !Ref SecondRouteTable

  # These two are free, and keep the tables' and the payloads' traffic off the NAT gateways' bill.
  DynamoDbEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: HasFixedEgress
    Properties:
      VpcId: !Ref EgressVpc
      VpcEndpointType: Gateway
      ServiceName: !Sub com.amazonaws.${AWS::Region}.dynamodb
      RouteTableIds: !If [HasSecondZone, [!Ref FirstRouteTable, !Ref SecondRouteTable], [!Ref FirstRouteTable]]

  S3Endpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: HasFixedEgress
    Properties:
      VpcId: !Ref EgressVpc
      VpcEndpointType: Gateway
      ServiceName: !Sub com.amazonaws.${AWS::Region}.s3
      RouteTableIds: !If [HasSecondZone, [!Ref FirstRouteTable, !Ref SecondRouteTable], [!Ref FirstRouteTable]]

  # The functions wait for this group, and it waits for the routes. DependsOn cannot name a resource that may not exist,
  # so the functions cannot do that themselves, and the group waits for the second zone by naming it in a tag.
  EgressSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: HasFixedEgress
    DependsOn: [FirstPrivateRouting, DynamoDbEndpoint, S3Endpoint]
    Properties:
      GroupDescription: Lets Outhook connect out, and nothing connect in
      VpcId: !Ref EgressVpc
      SecurityGroupEgress: [{IpProtocol: "-1", CidrIp: 0.0.0.0/0, Description: A receiver may be at any address and port}]
      Tags: !If [HasSecondZone, [{Key: WaitsFor, Value: !Ref SecondPrivateRouting}], !Ref AWS::NoValue]

  # ---- Logs and alarms. An alarm means a fault of ours, never a customer's failing endpoint.

  # One group for all functions, so that one search finds an event's whole path.
  Logs:
    Type: AWS::Logs::LogGroup
    # checkov:skip=CKV_AWS_158:Logs hold no secret or payload.
    Properties:
      LogGroupName: !Sub /outhook/${AWS::StackName}
      RetentionInDays: !Ref LogRetentionDays

  # Alarms are billed by the metric, so every function's faults and crashes are gathered into one.
  FaultsFilter:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.level = "ERROR" }'
      MetricTransformations: [{MetricNamespace: !Sub "Outhook/${AWS::StackName}", MetricName: Errors, MetricValue: "1"}]

  AcceptedFilter:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.Accepted > 0 }'
      MetricTransformations:
        - {MetricNamespace: Outhook, MetricName: Accepted, MetricValue: $.Accepted, Dimensions: [{Key: Stack, Value: $.Stack}]}

  CrashesFilter:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.type = "platform.report" && $.record.status != "success" }'
      MetricTransformations: [{MetricNamespace: !Sub "Outhook/${AWS::StackName}", MetricName: Errors, MetricValue: "1"}]

  AlarmTopic:
    Type: AWS::SNS::Topic
    # checkov:skip=CKV_AWS_26:It carries no data, and alarms cannot publish under SNS's own key.
    Properties:
      DisplayName: Outhook

  AlarmTopicPolicy:
    Type: AWS::SNS::TopicPolicy
    Properties:
      Topics: [!Ref AlarmTopic]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: [cloudwatch.amazonaws.com, s3.amazonaws.com]}
            Action: sns:Publish
            Resource: !Ref AlarmTopic
            Condition: {StringEquals: {"aws:SourceAccount": !Ref AWS::AccountId}}

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Metadata:
      # An alarm stays visible in CloudWatch if its mail is lost.
      cfn-lint: {config: {ignore_checks: [ES7000]}}
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Messages were set aside after 20 receives. See docs/runbook.md#dead-letters
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  StreamLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Events wait over five minutes for fan-out. See docs/runbook.md#stream-lag
      Namespace: AWS/Lambda
      MetricName: IteratorAge
      Dimensions: [{Name: FunctionName, Value: !Ref FanoutFunction}]
      Statistic: Maximum
      Period: 60
      DatapointsToAlarm: 3
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 300000
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  QueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Deliveries to healthy endpoints wait over 20 minutes for a sender. See docs/runbook.md#queue-age
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt MainQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1200
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  JobsQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Events of a burst, or jobs, wait over 20 minutes for a janitor. See docs/runbook.md#jobs-queue-age
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt JobsQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1200
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  OverdueRetriesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Retries are over ten minutes late, or the janitor is not running. See docs/runbook.md#overdue-retries
      Namespace: Outhook
      MetricName: OverdueSeconds
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 300
      DatapointsToAlarm: 2
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 600
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]

  ErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Functions keep failing or crashing. See docs/runbook.md#errors
      Namespace: !Sub Outhook/${AWS::StackName}
      MetricName: Errors
      Statistic: Sum
      Period: 60
      DatapointsToAlarm: 3
      EvaluationPeriods: 10
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  ThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda is turning publishers away. See docs/runbook.md#throttles
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref IngestFunction}]
      Statistic: Sum
      Period: 60
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # Under a domain, the admin function takes publishing too.
  AdminThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDomain
    Properties:
      AlarmDescription: Lambda is turning publishers and API calls away. See docs/runbook.md#throttles
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref AdminFunction}]
      Statistic: Sum
      Period: 60
      DatapointsToAlarm: 2
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  RefusedMessagesAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasPublishQueue
    Properties:
      AlarmDescription: Messages for the publishing queue did not become events. See docs/runbook.md#refused-messages
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt RefusedQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  PublishingQueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasPublishQueue
    Properties:
      AlarmDescription: Messages wait over ten minutes to become events. See docs/runbook.md#publishing-queue-age
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt PublishingQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      DatapointsToAlarm: 1
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # A full index throttles the writes to its table, and only the index's own metric counts those.
  TableThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: DynamoDB keeps throttling writes to a table or an index. See docs/runbook.md#table-throttles
      Metrics:
        - {Id: throttled, Expression: SUM(METRICS()), ReturnData: true}
        - Id: events
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/DynamoDB
              MetricName: WriteThrottleEvents
              Dimensions: [{Name: TableName, Value: !Ref EventsTable}]
            Period: 60
            Stat: Sum
        - Id: by_time
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/DynamoDB
              MetricName: WriteThrottleEvents
              Dimensions: [{Name: TableName, Value: !Ref EventsTable}, {Name: GlobalSecondaryIndexName, Value: by-time}]
            Period: 60
            Stat: Sum
        - Id: deliveries
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/DynamoDB
              MetricName: WriteThrottleEvents
              Dimensions: [{Name: TableName, Value: !Ref DeliveriesTable}]
            Period: 60
            Stat: Sum
        - Id: due
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/DynamoDB
              MetricName: WriteThrottleEvents
              Dimensions: [{Name: TableName, Value: !Ref DeliveriesTable}, {Name: GlobalSecondaryIndexName, Value: due}]
            Period: 60
            Stat: Sum
        - Id: trouble
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/DynamoDB
              MetricName: WriteThrottleEvents
              Dimensions: [{Name: TableName, Value: !Ref DeliveriesTable}, {Name: GlobalSecondaryIndexName, Value: trouble}]
            Period: 60
            Stat: Sum
        - Id: by_event
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/DynamoDB
              MetricName: WriteThrottleEvents
              Dimensions: [{Name: TableName, Value: !Ref DeliveriesTable}, {Name: GlobalSecondaryIndexName, Value: by-event}]
            Period: 60
            Stat: Sum
        - Id: config
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/DynamoDB
              MetricName: WriteThrottleEvents
              Dimensions: [{Name: TableName, Value: !Ref ConfigTable}]
            Period: 60
            Stat: Sum
        - Id: failing
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: AWS/DynamoDB
              MetricName: WriteThrottleEvents
              Dimensions: [{Name: TableName, Value: !Ref ConfigTable}, {Name: GlobalSecondaryIndexName, Value: failing}]
            Period: 60
            Stat: Sum
      DatapointsToAlarm: 3
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # A dashboard is free only up to 50 metrics.
  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "${DeadLettersAlarm.Arn}", "${StreamLagAlarm.Arn}", "${QueueAgeAlarm.Arn}", "${JobsQueueAgeAlarm.Arn}",
            "${OverdueRetriesAlarm.Arn}", "${ErrorsAlarm.Arn}", "${ThrottlesAlarm.Arn}", "${TableThrottlesAlarm.Arn}"]}},
          {"type": "metric", "width": 8, "properties": {"title": "Events and deliveries", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["Outhook", "Accepted", "Stack", "${AWS::StackName}"],
            ["Outhook", "Succeeded", "Stack", "${AWS::StackName}"],
            ["Outhook", "Failed", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Success rate, %", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            [{"expression": "100 * FILL(ok, 0) / (FILL(ok, 0) + FILL(failed, 0))", "label": "Succeeded"}],
            ["Outhook", "Succeeded", "Stack", "${AWS::StackName}", {"id": "ok", "visible": false}],
            ["Outhook", "Failed", "Stack", "${AWS::StackName}", {"id": "failed", "visible": false}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Attempts, retries and switch-offs", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["Outhook", "Attempts", "Stack", "${AWS::StackName}"],
            ["Outhook", "Retries", "Stack", "${AWS::StackName}"],
            ["Outhook", "SwitchOffs", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Publish to delivery, ms", "region": "${AWS::Region}", "stat": "p50", "metrics": [
            ["Outhook", "DeliveryMs", "Stack", "${AWS::StackName}"],
            ["Outhook", "DeliveryMs", "Stack", "${AWS::StackName}", {"stat": "p99"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Response time, ms", "region": "${AWS::Region}", "stat": "p50", "metrics": [
            ["Outhook", "ResponseMs", "Stack", "${AWS::StackName}"],
            ["Outhook", "ResponseMs", "Stack", "${AWS::StackName}", {"stat": "p99"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Stream lag (ms) and overdue retries (s)", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["AWS/Lambda", "IteratorAge", "FunctionName", "${FanoutFunction}", {"label": "fanout"}],
            ["Outhook", "OverdueSeconds", "Stack", "${AWS::StackName}", {"yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Oldest message, s", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${MainQueue.QueueName}", {"label": "Main"}],
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${SlowQueue.QueueName}", {"label": "Slow"}],
            ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${JobsQueue.QueueName}", {"label": "Jobs"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Messages waiting", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${MainQueue.QueueName}", {"label": "Main"}],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${SlowQueue.QueueName}", {"label": "Slow"}],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${JobsQueue.QueueName}", {"label": "Jobs"}],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}", {"label": "DeadLetter"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Messages in flight (a queue stalls at 120,000)", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesNotVisible", "QueueName", "${MainQueue.QueueName}", {"label": "Main"}],
            ["AWS/SQS", "ApproximateNumberOfMessagesNotVisible", "QueueName", "${SlowQueue.QueueName}", {"label": "Slow"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Faults and failed invocations", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["Outhook/${AWS::StackName}", "Errors", {"label": "all logged"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${IngestFunction}", {"label": "ingest"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${FanoutFunction}", {"label": "fanout"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${SenderFunction}", {"label": "sender"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${JanitorFunction}", {"label": "janitor"}],
            ["AWS/Lambda", "Errors", "FunctionName", "${AdminFunction}", {"label": "admin"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Lambda throttles", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/Lambda", "Throttles", "FunctionName", "${IngestFunction}", {"label": "ingest"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${FanoutFunction}", {"label": "fanout"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${SenderFunction}", {"label": "sender"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${JanitorFunction}", {"label": "janitor"}],
            ["AWS/Lambda", "Throttles", "FunctionName", "${AdminFunction}", {"label": "admin"}]]}},
          {"type": "metric", "width": 8, "properties": {"title": "DynamoDB throttles", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${EventsTable}", {"label": "Events writes"}],
            ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${DeliveriesTable}", {"label": "Deliveries writes"}],
            ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${ConfigTable}", {"label": "Config writes"}],
            ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${EventsTable}", "GlobalSecondaryIndexName", "by-time", {"label": "Events by-time writes"}],
            ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${DeliveriesTable}", "GlobalSecondaryIndexName", "due", {"label": "Deliveries due writes"}],
            ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${DeliveriesTable}", "GlobalSecondaryIndexName", "trouble", {"label": "Deliveries trouble writes"}],
            ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${DeliveriesTable}", "GlobalSecondaryIndexName", "by-event", {"label": "Deliveries by-event writes"}],
            ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${ConfigTable}", "GlobalSecondaryIndexName", "failing", {"label": "Config failing writes"}],
            ["AWS/DynamoDB", "ReadThrottleEvents", "TableName", "${EventsTable}", {"label": "Events reads"}],
            ["AWS/DynamoDB", "ReadThrottleEvents", "TableName", "${DeliveriesTable}", {"label": "Deliveries reads"}],
            ["AWS/DynamoDB", "ReadThrottleEvents", "TableName", "${ConfigTable}", {"label": "Config reads"}]]}}
        ]}

Outputs:
  IngestUrl:
    Description: Where applications publish events
    # A request that is signed for the function's host cannot go through CloudFront.
    Value: !If
      - IngestByIam
      - !GetAtt IngestFunctionUrl.FunctionUrl
      - !If [HasDomain, !Sub "https://${DomainName}/", !GetAtt IngestFunctionUrl.FunctionUrl]
  AdminUrl:
    Description: The admin API and the portal
    Value: !If [HasDomain, !Sub "https://${DomainName}/", !GetAtt AdminFunctionUrl.FunctionUrl]
  AdminKeySecretArn:
    Description: The secret that holds the admin key
    Value: !GetAtt AdminKey.Id
  KeyRingSecretArn:
    Description: The keys that seal endpoint secrets
    Value: !GetAtt KeyRing.Id
  SourceRingSecretArn:
    Description: The keys that seal the secrets of sources
    Value: !GetAtt SourceRing.Id
  PublishPolicyArn:
    Description: Attach this to each role that publishes events
    Condition: IngestByIam
    Value: !Ref PublishPolicy
  AlarmTopicArn:
    Description: Subscribe your pager to this
    Value: !Ref AlarmTopic
  LogGroup:
    Description: The logs of all functions
    Value: !Ref Logs
  AwsPrincipals:
    Description: The roles that a customer's role must trust
    Condition: HasAwsDestinations
    Value: !Sub ${SenderRole.Arn},${AdminRole.Arn}
  PublishQueueUrl:
    Description: The queue that applications send events to
    Condition: HasPublishQueue
    Value: !Ref PublishingQueue
  PublishQueueArn:
    Description: The same queue, for the subscription of an SNS topic
    Condition: HasPublishQueue
    Value: !GetAtt PublishingQueue.Arn
  PublishQueuePolicyArn:
    Description: Attach this to each role that sends to the queue
    Condition: HasPublishQueue
    Value: !Ref PublishQueuePolicy
  RefusedQueueUrl:
    Description: The messages that did not become events
    Condition: HasPublishQueue
    Value: !Ref RefusedQueue
  DomainTarget:
    Description: Point the DNS record of DomainName at this
    Condition: HasDomain
    Value: !GetAtt Distribution.DomainName
  DirectUrls:
    Description: The public functions' own URLs, which must refuse what did not come through the domain
    Condition: HasDomain
    Value: !If
      - IngestByIam
      - !Sub ${AdminFunctionUrl.FunctionUrl},${InboundFunctionUrl.FunctionUrl}
      - !Sub ${AdminFunctionUrl.FunctionUrl},${IngestFunctionUrl.FunctionUrl}
  EgressAddresses:
    Description: The addresses that webhooks come from
    Condition: HasFixedEgress
    Value: !If [HasSecondZone, !Sub "${FirstAddress},${SecondAddress}", !Ref FirstAddress]
