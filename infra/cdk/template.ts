// Do not edit: tests/modules/generate.py writes this file from template.yaml.

/** The template's parameters. One that is left out takes the default in the archive's template. */
export interface OuthookParameters {
  /** The processor that the functions were built for. infra/deploy builds for it. */
  readonly architecture?: "arm64" | "x86_64";
  /** An address to subscribe to the alarm topic. */
  readonly alarmEmail?: string;
  /** NONE lets publishers in by API key, AWS_IAM by SigV4. */
  readonly ingestAuth?: "NONE" | "AWS_IAM";
  /** The most senders at once for healthy endpoints. Each posts up to ten deliveries at a time. */
  readonly senderConcurrency?: number;
  /** The most senders at once for slow or failing endpoints. */
  readonly slowSenderConcurrency?: number;
  /** The most janitors at once for background work (bursts, wide fan-outs, many retries, recovery, erasure). */
  readonly jobConcurrency?: number;
  /** Fan-out invocations at once for each stream shard. */
  readonly fanoutParallelism?: number;
  /** The memory of each function but the sender, which also sets its share of a CPU. */
  readonly memoryMegabytes?: number;
  /** The sender's memory. With 0 it has 128, since it mostly waits for receivers, or MemoryMegabytes if that has been raised. */
  readonly senderMemoryMegabytes?: "0" | "128" | "256" | "512" | "1024" | "1769";
  /** Write units a second to pre-warm the event and delivery tables and their indexes for, at a one-off fee. 0 keeps DynamoDB's 4,000. */
  readonly warmWriteUnits?: string;
  /** The least write units a second of the deliveries table, which auto scaling raises. 0 keeps it on demand. `outhook doctor` says which value pays. */
  readonly provisionedWriteUnits?: "0" | "20" | "40" | "100" | "200" | "500" | "1000" | "2000" | "5000";
  /** Continuous backups of the tables. */
  readonly pointInTimeRecovery?: boolean;
  /** A customer-managed key for the tables, buckets, queues and secrets. */
  readonly kmsKeyArn?: string;
  /** A managed policy to set as the permissions boundary of every role. */
  readonly permissionsBoundaryArn?: string;
  /** Makes a VPC and a NAT gateway, so that webhooks come from a fixed address. In us-east-1, true (one zone and one address) costs $36.50 a month and two-zones (two addresses) $73, plus $0.045 a GB. */
  readonly fixedEgress?: "false" | "true" | "two-zones";
  /** Private subnets of your own with a NAT gateway, in place of FixedEgress. */
  readonly subnetIds?: string[];
  /** A security group in the VPC of SubnetIds. */
  readonly securityGroupId?: string;
  /** How long logs are kept. */
  readonly logRetentionDays?: 1 | 3 | 5 | 7 | 14 | 30 | 60 | 90 | 180 | 365;
  /** An account's first three CloudWatch dashboards are free, and each further one is $3 a month. */
  readonly createDashboard?: boolean;
  /** Lets endpoints be queues, topics, buses, streams, functions and buckets, reached through a role of the customer's. */
  readonly awsDestinations?: boolean;
  /** Adds an SQS queue whose messages are published as events. */
  readonly publishQueue?: boolean;
  /** The most functions at once that read the publishing queue. Each takes up to ten messages at a time. */
  readonly publishQueueConcurrency?: number;
  /** A JSON Pointer to the tenant's id in the detail of an EventBridge event. */
  readonly tenantPointer?: string;
  /** An EventBridge bus of this account and region, such as default. Its events that match EventPattern go to the publishing queue. */
  readonly eventBusName?: string;
  /** An EventBridge event pattern, in JSON. */
  readonly eventPattern?: string;
  /** Comma-separated SNS topics that may send to the publishing queue. A topic's name may contain *. */
  readonly publishTopicArns?: string;
  /** Serves the API, publishing and the portal under this name, through CloudFront. The functions' own URLs then answer 403. */
  readonly domainName?: string;
  /** An ACM certificate for DomainName. CloudFront needs it in us-east-1, wherever the stack is. */
  readonly certificateArn?: string;
  /** An AWS WAF web ACL with the scope CLOUDFRONT, to put in front of DomainName. */
  readonly webAclArn?: string;
  /** Set this to true while callers move to DomainName. Until it is false again, anyone can go around the firewall. */
  readonly keepFunctionUrlsOpen?: boolean;
  /** Comma-separated private CIDR ranges that tenants with private_networks may reach. */
  readonly allowedNetworks?: string;
  /** The resolver's ip:port. Empty is the system's. */
  readonly dnsServer?: string;
  /** PEM roots to trust for receivers, beside the public ones. Write line breaks as \n. */
  readonly extraCaCertificates?: string;
  /** One whole attempt, from DNS to the response. */
  readonly timeoutSeconds?: number;
  /** Waits between attempts, in seconds. [] is no retry. */
  readonly retrySchedule?: string;
  /** Failed deliveries in a row that switch an endpoint off. */
  readonly breakerFailures?: number;
  /** How long ago the first of those failures must be. */
  readonly breakerMinSeconds?: number;
  /** How long events and deliveries are kept. It must outlast RetrySchedule. */
  readonly retentionDays?: number;
  /** How much of a failing response is kept. */
  readonly responseLogBytes?: number;
  /** Refuse events whose type is not in the catalogue. */
  readonly strictEventTypes?: boolean;
  /** Refuse new endpoints and token URLs that start with http://. */
  readonly requireHttps?: boolean;
  /** One more signature on every request. Give stripe, shopify, github, slack or svix, or a scheme's JSON. */
  readonly signature?: string;
  /** What statuses mean for every endpoint, such as 4xx=retry,302=success. */
  readonly responses?: string;
  /** Starts the names of the event, delivery, timestamp and signature headers. */
  readonly headerPrefix?: string;
  /** Empty is HeaderPrefix plus -Signature. */
  readonly signatureHeader?: string;
  /** Empty is Outhook and its version. */
  readonly userAgent?: string;
  /** Where Stripe sources fetch objects. */
  readonly stripeApiUrl?: string;
  /** Where GitHub sources fetch objects. */
  readonly githubApiUrl?: string;
  /** The origin under which a proxy of your own serves Outhook. Portal links and sources' URLs start with it. DomainName sets it for you. */
  readonly publicUrl?: string;
  /** Comma-separated origins that may show the portal in a frame. */
  readonly portalFrameAncestors?: string;
}

/** The template's outputs. Each is a token, which gets its value during the deploy. */
export interface OuthookOutputs {
  /** Where applications publish events. */
  readonly ingestUrl: string;
  /** The admin API and the portal. */
  readonly adminUrl: string;
  /** The secret that holds the admin key. */
  readonly adminKeySecretArn: string;
  /** The keys that seal endpoint secrets. */
  readonly keyRingSecretArn: string;
  /** The keys that seal the secrets of sources. */
  readonly sourceRingSecretArn: string;
  /** Attach this to each role that publishes events. A deploy that uses it fails unless the template's condition IngestByIam holds. */
  readonly publishPolicyArn: string;
  /** Subscribe your pager to this. */
  readonly alarmTopicArn: string;
  /** The logs of all functions. */
  readonly logGroup: string;
  /** The roles that a customer's role must trust. A deploy that uses it fails unless the template's condition HasAwsDestinations holds. */
  readonly awsPrincipals: string;
  /** The queue that applications send events to. A deploy that uses it fails unless the template's condition HasPublishQueue holds. */
  readonly publishQueueUrl: string;
  /** The same queue, for the subscription of an SNS topic. A deploy that uses it fails unless the template's condition HasPublishQueue holds. */
  readonly publishQueueArn: string;
  /** Attach this to each role that sends to the queue. A deploy that uses it fails unless the template's condition HasPublishQueue holds. */
  readonly publishQueuePolicyArn: string;
  /** The messages that did not become events. A deploy that uses it fails unless the template's condition HasPublishQueue holds. */
  readonly refusedQueueUrl: string;
  /** Point the DNS record of DomainName at this. A deploy that uses it fails unless the template's condition HasDomain holds. */
  readonly domainTarget: string;
  /** The public functions' own URLs, which must refuse what did not come through the domain. A deploy that uses it fails unless the template's condition HasDomain holds. */
  readonly directUrls: string;
  /** The addresses that webhooks come from. A deploy that uses it fails unless the template's condition HasFixedEgress holds. */
  readonly egressAddresses: string;
}
