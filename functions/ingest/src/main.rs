use std::sync::Arc;

use ambient::Ambient;
use keyring::ManagedSecret;
use lambda_http::{Error, Request, RequestExt, request::RequestContext, tower::ServiceExt};
use model::Settings;
use outhook_ingest::{IamVerified, Ingest};
use store::Store;
use telemetry::Telemetry;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let (telemetry, ambient, sdk) = (Telemetry::from_env(), Ambient::system(), aws::from_env()?);
    let settings = Arc::new(Settings::read(aws::variable)?);
    let admin_key = ManagedSecret::from_env(&sdk, "OUTHOOK_ADMIN_KEY_SECRET")?;
    let source_ring = ManagedSecret::from_env(&sdk, "OUTHOOK_SOURCE_RING")?;
    let (routes, api) =
        Ingest::new(&Store::from_env(&sdk, &ambient), admin_key, source_ring, &settings, &ambient, &telemetry).routes();
    let trusts_iam = aws::variable("OUTHOOK_INGEST_AUTH").as_deref() == Some("AWS_IAM");
    let service = web::serve(routes, api).map_request(move |mut request: Request| {
        if trusts_iam && has_iam_identity(&request) {
            request.extensions_mut().insert(IamVerified);
        }
        request
    });
    lambda_http::run(service).await
}

fn has_iam_identity(request: &Request) -> bool {
    let Some(RequestContext::ApiGatewayV2(context)) = request.request_context_ref() else { return false };
    context.authorizer.as_ref().is_some_and(|authorizer| authorizer.iam.is_some())
}
