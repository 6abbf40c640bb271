use std::sync::Arc;

use ambient::Ambient;
use aws_lambda_events::{
    dynamodb::Event,
    streams::{DynamoDbBatchItemFailure, DynamoDbEventResponse},
};
use lambda_runtime::{Error, LambdaEvent, service_fn};
use model::Settings;
use outhook_fanout::Fanout;
use queue::{Queue, Sqs};
use serde_dynamo::AttributeValue;
use store::{Store, schema::DOCUMENT};
use telemetry::Telemetry;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let (telemetry, ambient, sdk) = (Telemetry::from_env(), Ambient::system(), aws::from_env()?);
    let (store, queue) = (Store::from_env(&sdk, &ambient), Queue::new(Arc::new(Sqs::from_env(&sdk))));
    let fanout = Fanout::new(&store, &queue, &Settings::read(aws::variable)?, &ambient, &telemetry);
    lambda_runtime::run(service_fn(|event: LambdaEvent<Event>| handle(&fanout, event.payload))).await
}

async fn handle(fanout: &Fanout, batch: Event) -> Result<DynamoDbEventResponse, Error> {
    // A removal, by TTL or erasure, has no new image.
    let written = batch.records.iter().filter_map(|record| match record.change.new_image.get(DOCUMENT) {
        Some(AttributeValue::B(document)) => Some((&record.change.sequence_number, document.as_slice())),
        _ => None,
    });
    let (sequence_numbers, documents): (Vec<_>, Vec<_>) = written.unzip();
    let mut response = DynamoDbEventResponse::default();
    if let Some(position) = fanout.handle(&documents).await {
        let mut failure = DynamoDbBatchItemFailure::default();
        failure.item_identifier.clone_from(sequence_numbers[position]);
        response.batch_item_failures.push(failure);
    }
    Ok(response)
}
