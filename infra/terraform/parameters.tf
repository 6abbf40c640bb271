# Do not edit: tests/modules/generate.py writes this file from template.yaml.
# An input that is null takes the default in the archive's template.

variable "architecture" {
  description = "The processor that the functions were built for. infra/deploy builds for it."
  type        = string
  default     = null

  validation {
    condition     = var.architecture == null ? true : contains(["arm64", "x86_64"], var.architecture)
    error_message = "The allowed values are \"arm64\", \"x86_64\"."
  }
}

variable "alarm_email" {
  description = "An address to subscribe to the alarm topic."
  type        = string
  default     = null
}

variable "ingest_auth" {
  description = "NONE lets publishers in by API key, AWS_IAM by SigV4."
  type        = string
  default     = null

  validation {
    condition     = var.ingest_auth == null ? true : contains(["NONE", "AWS_IAM"], var.ingest_auth)
    error_message = "The allowed values are \"NONE\", \"AWS_IAM\"."
  }
}

variable "sender_concurrency" {
  description = "The most senders at once for healthy endpoints. Each posts up to ten deliveries at a time."
  type        = number
  default     = null
}

variable "slow_sender_concurrency" {
  description = "The most senders at once for slow or failing endpoints."
  type        = number
  default     = null
}

variable "job_concurrency" {
  description = "The most janitors at once for background work (bursts, wide fan-outs, many retries, recovery, erasure)."
  type        = number
  default     = null
}

variable "fanout_parallelism" {
  description = "Fan-out invocations at once for each stream shard."
  type        = number
  default     = null
}

variable "memory_megabytes" {
  description = "The memory of each function but the sender, which also sets its share of a CPU."
  type        = number
  default     = null
}

variable "sender_memory_megabytes" {
  description = "The sender's memory. With 0 it has 128, since it mostly waits for receivers, or MemoryMegabytes if that has been raised."
  type        = string
  default     = null

  validation {
    condition     = var.sender_memory_megabytes == null ? true : contains(["0", "128", "256", "512", "1024", "1769"], var.sender_memory_megabytes)
    error_message = "The allowed values are \"0\", \"128\", \"256\", \"512\", \"1024\", \"1769\"."
  }
}

variable "warm_write_units" {
  description = "Write units a second to pre-warm the event and delivery tables and their indexes for, at a one-off fee. 0 keeps DynamoDB's 4,000."
  type        = string
  default     = null
}

variable "provisioned_write_units" {
  description = "The least write units a second of the deliveries table, which auto scaling raises. 0 keeps it on demand. `outhook doctor` says which value pays."
  type        = string
  default     = null

  validation {
    condition     = var.provisioned_write_units == null ? true : contains(["0", "20", "40", "100", "200", "500", "1000", "2000", "5000"], var.provisioned_write_units)
    error_message = "The allowed values are \"0\", \"20\", \"40\", \"100\", \"200\", \"500\", \"1000\", \"2000\", \"5000\"."
  }
}

variable "point_in_time_recovery" {
  description = "Continuous backups of the tables."
  type        = bool
  default     = null
}

variable "kms_key_arn" {
  description = "A customer-managed key for the tables, buckets, queues and secrets."
  type        = string
  default     = null
}

variable "permissions_boundary_arn" {
  description = "A managed policy to set as the permissions boundary of every role."
  type        = string
  default     = null
}

variable "fixed_egress" {
  description = "Makes a VPC and a NAT gateway, so that webhooks come from a fixed address. In us-east-1, true (one zone and one address) costs $36.50 a month and two-zones (two addresses) $73, plus $0.045 a GB."
  type        = string
  default     = null

  validation {
    condition     = var.fixed_egress == null ? true : contains(["false", "true", "two-zones"], var.fixed_egress)
    error_message = "The allowed values are \"false\", \"true\", \"two-zones\"."
  }
}

variable "subnet_ids" {
  description = "Private subnets of your own with a NAT gateway, in place of FixedEgress."
  type        = list(string)
  default     = null
}

variable "security_group_id" {
  description = "A security group in the VPC of SubnetIds."
  type        = string
  default     = null
}

variable "log_retention_days" {
  description = "How long logs are kept."
  type        = number
  default     = null

  validation {
    condition     = var.log_retention_days == null ? true : contains([1, 3, 5, 7, 14, 30, 60, 90, 180, 365], var.log_retention_days)
    error_message = "The allowed values are 1, 3, 5, 7, 14, 30, 60, 90, 180, 365."
  }
}

variable "create_dashboard" {
  description = "An account's first three CloudWatch dashboards are free, and each further one is $3 a month."
  type        = bool
  default     = null
}

variable "aws_destinations" {
  description = "Lets endpoints be queues, topics, buses, streams, functions and buckets, reached through a role of the customer's."
  type        = bool
  default     = null
}

variable "publish_queue" {
  description = "Adds an SQS queue whose messages are published as events."
  type        = bool
  default     = null
}

variable "publish_queue_concurrency" {
  description = "The most functions at once that read the publishing queue. Each takes up to ten messages at a time."
  type        = number
  default     = null
}

variable "tenant_pointer" {
  description = "A JSON Pointer to the tenant's id in the detail of an EventBridge event."
  type        = string
  default     = null
}

variable "event_bus_name" {
  description = "An EventBridge bus of this account and region, such as default. Its events that match EventPattern go to the publishing queue."
  type        = string
  default     = null
}

variable "event_pattern" {
  description = "An EventBridge event pattern, in JSON."
  type        = string
  default     = null
}

variable "publish_topic_arns" {
  description = "Comma-separated SNS topics that may send to the publishing queue. A topic's name may contain *."
  type        = string
  default     = null
}

variable "domain_name" {
  description = "Serves the API, publishing and the portal under this name, through CloudFront. The functions' own URLs then answer 403."
  type        = string
  default     = null
}

variable "certificate_arn" {
  description = "An ACM certificate for DomainName. CloudFront needs it in us-east-1, wherever the stack is."
  type        = string
  default     = null
}

variable "web_acl_arn" {
  description = "An AWS WAF web ACL with the scope CLOUDFRONT, to put in front of DomainName."
  type        = string
  default     = null
}

variable "keep_function_urls_open" {
  description = "Set this to true while callers move to DomainName. Until it is false again, anyone can go around the firewall."
  type        = bool
  default     = null
}

variable "allowed_networks" {
  description = "Comma-separated private CIDR ranges that tenants with private_networks may reach."
  type        = string
  default     = null
}

variable "dns_server" {
  description = "The resolver's ip:port. Empty is the system's."
  type        = string
  default     = null
}

variable "extra_ca_certificates" {
  description = "PEM roots to trust for receivers, beside the public ones. Write line breaks as \\n."
  type        = string
  default     = null
}

variable "timeout_seconds" {
  description = "One whole attempt, from DNS to the response."
  type        = number
  default     = null
}

variable "retry_schedule" {
  description = "Waits between attempts, in seconds. [] is no retry."
  type        = string
  default     = null
}

variable "breaker_failures" {
  description = "Failed deliveries in a row that switch an endpoint off."
  type        = number
  default     = null
}

variable "breaker_min_seconds" {
  description = "How long ago the first of those failures must be."
  type        = number
  default     = null
}

variable "retention_days" {
  description = "How long events and deliveries are kept. It must outlast RetrySchedule."
  type        = number
  default     = null
}

variable "response_log_bytes" {
  description = "How much of a failing response is kept."
  type        = number
  default     = null
}

variable "strict_event_types" {
  description = "Refuse events whose type is not in the catalogue."
  type        = bool
  default     = null
}

variable "require_https" {
  description = "Refuse new endpoints and token URLs that start with http://."
  type        = bool
  default     = null
}

variable "signature" {
  description = "One more signature on every request. Give stripe, shopify, github, slack or svix, or a scheme's JSON."
  type        = string
  default     = null
}

variable "responses" {
  description = "What statuses mean for every endpoint, such as 4xx=retry,302=success."
  type        = string
  default     = null
}

variable "header_prefix" {
  description = "Starts the names of the event, delivery, timestamp and signature headers."
  type        = string
  default     = null
}

variable "signature_header" {
  description = "Empty is HeaderPrefix plus -Signature."
  type        = string
  default     = null
}

variable "user_agent" {
  description = "Empty is Outhook and its version."
  type        = string
  default     = null
}

variable "stripe_api_url" {
  description = "Where Stripe sources fetch objects."
  type        = string
  default     = null
}

variable "github_api_url" {
  description = "Where GitHub sources fetch objects."
  type        = string
  default     = null
}

variable "public_url" {
  description = "The origin under which a proxy of your own serves Outhook. Portal links and sources' URLs start with it. DomainName sets it for you."
  type        = string
  default     = null
}

variable "portal_frame_ancestors" {
  description = "Comma-separated origins that may show the portal in a frame."
  type        = string
  default     = null
}

locals {
  inputs = {
    Architecture            = var.architecture
    AlarmEmail              = var.alarm_email
    IngestAuth              = var.ingest_auth
    SenderConcurrency       = tostring(var.sender_concurrency)
    SlowSenderConcurrency   = tostring(var.slow_sender_concurrency)
    JobConcurrency          = tostring(var.job_concurrency)
    FanoutParallelism       = tostring(var.fanout_parallelism)
    MemoryMegabytes         = tostring(var.memory_megabytes)
    SenderMemoryMegabytes   = var.sender_memory_megabytes
    WarmWriteUnits          = var.warm_write_units
    ProvisionedWriteUnits   = var.provisioned_write_units
    PointInTimeRecovery     = tostring(var.point_in_time_recovery)
    KmsKeyArn               = var.kms_key_arn
    PermissionsBoundaryArn  = var.permissions_boundary_arn
    FixedEgress             = var.fixed_egress
    SubnetIds               = var.subnet_ids == null ? null : join(",", var.subnet_ids)
    SecurityGroupId         = var.security_group_id
    LogRetentionDays        = tostring(var.log_retention_days)
    CreateDashboard         = tostring(var.create_dashboard)
    AwsDestinations         = tostring(var.aws_destinations)
    PublishQueue            = tostring(var.publish_queue)
    PublishQueueConcurrency = tostring(var.publish_queue_concurrency)
    TenantPointer           = var.tenant_pointer
    EventBusName            = var.event_bus_name
    EventPattern            = var.event_pattern
    PublishTopicArns        = var.publish_topic_arns
    DomainName              = var.domain_name
    CertificateArn          = var.certificate_arn
    WebAclArn               = var.web_acl_arn
    KeepFunctionUrlsOpen    = tostring(var.keep_function_urls_open)
    AllowedNetworks         = var.allowed_networks
    DnsServer               = var.dns_server
    ExtraCaCertificates     = var.extra_ca_certificates
    TimeoutSeconds          = tostring(var.timeout_seconds)
    RetrySchedule           = var.retry_schedule
    BreakerFailures         = tostring(var.breaker_failures)
    BreakerMinSeconds       = tostring(var.breaker_min_seconds)
    RetentionDays           = tostring(var.retention_days)
    ResponseLogBytes        = tostring(var.response_log_bytes)
    StrictEventTypes        = tostring(var.strict_event_types)
    RequireHttps            = tostring(var.require_https)
    Signature               = var.signature
    Responses               = var.responses
    HeaderPrefix            = var.header_prefix
    SignatureHeader         = var.signature_header
    UserAgent               = var.user_agent
    StripeApiUrl            = var.stripe_api_url
    GithubApiUrl            = var.github_api_url
    PublicUrl               = var.public_url
    PortalFrameAncestors    = var.portal_frame_ancestors
  }
}
