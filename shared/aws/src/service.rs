//! What a signed call must know about an AWS service: where it is, and how it reports an error.

use aws_types::service_config::ServiceConfigKey;
use http::Response;

use crate::SdkConfig;

pub struct Service {
    /// The first label of the service's host name, which is also its name in a signature. An example is `lambda`.
    pub name: &'static str,
    /// True if the service's usual host in GovCloud is its FIPS host too.
    pub is_always_fips_in_gov_cloud: bool,
    pub read_refusal: fn(&Response<Vec<u8>>) -> Option<Refusal>,
}

/// What an answer that is not a success says.
pub struct Refusal {
    /// The code decides whether the call is retried. An example is `Throttling`.
    pub code: String,
    pub message: String,
}

impl Service {
    pub(crate) fn refusal(&self, answer: &Response<Vec<u8>>) -> Refusal {
        // A proxy or a load balancer answers in a form of its own.
        let unexplained =
            || Refusal { code: answer.status().to_string(), message: "the answer gives no reason".into() };
        (self.read_refusal)(answer).unwrap_or_else(unexplained)
    }

    /// The URL that the service's SDK client would choose, without a slash at its end.
    pub(crate) fn url(&self, config: &SdkConfig) -> Option<String> {
        self.configured_url(config).or_else(|| Some(self.regional_url(config, config.region()?.as_ref(), self.name)))
    }

    /// Works like [`url`](Self::url) for any region. `label` starts the host's name, and is usually the service's.
    pub fn url_in(&self, config: &SdkConfig, region: &str, label: &str) -> String {
        self.configured_url(config).unwrap_or_else(|| self.regional_url(config, region, label))
    }

    /// A URL for this one service, such as `AWS_ENDPOINT_URL_LAMBDA`, comes before the one for all services.
    fn configured_url(&self, config: &SdkConfig) -> Option<String> {
        let key = ServiceConfigKey::builder().service_id(self.name).env("AWS_ENDPOINT_URL").profile("endpoint_url");
        let key = key.build().ok()?;
        let for_this_service = config.service_config().and_then(|services| services.load_config(key));
        let url = for_this_service.as_deref().or(config.endpoint_url())?;
        Some(url.trim_end_matches('/').to_owned())
    }

    fn regional_url(&self, config: &SdkConfig, region: &str, label: &str) -> String {
        let is_dual_stack = config.use_dual_stack() == Some(true);
        let is_fips_already = self.is_always_fips_in_gov_cloud && region.starts_with("us-gov-") && !is_dual_stack;
        let fips = if config.use_fips() == Some(true) && !is_fips_already { "-fips" } else { "" };
        let domain = match (region.split('-').next(), is_dual_stack) {
            (Some("cn"), false) => "amazonaws.com.cn",
            (Some("cn"), true) => "api.amazonwebservices.com.cn",
            (Some("eusc"), false) => "amazonaws.eu",
            (Some("eusc"), true) => "api.amazonwebservices.eu",
            (_, false) => "amazonaws.com",
            (_, true) => "api.aws",
        };
        format!("https://{label}{fips}.{region}.{domain}")
    }
}

#[cfg(test)]
mod tests {
    use aws_types::region::Region;

    use super::*;

    const SERVICE: Service =
        Service { name: "cloudformation", is_always_fips_in_gov_cloud: true, read_refusal: |_| None };

    #[test]
    fn the_host_follows_the_region_and_the_settings_for_fips_and_dual_stack() {
        for (region, fips, dual_stack, host) in [
            ("eu-west-1", false, false, "cloudformation.eu-west-1.amazonaws.com"),
            ("us-east-1", true, false, "cloudformation-fips.us-east-1.amazonaws.com"),
            ("us-east-1", false, true, "cloudformation.us-east-1.api.aws"),
            ("us-gov-east-1", true, false, "cloudformation.us-gov-east-1.amazonaws.com"),
            ("us-gov-east-1", true, true, "cloudformation-fips.us-gov-east-1.api.aws"),
            ("cn-north-1", false, false, "cloudformation.cn-north-1.amazonaws.com.cn"),
            ("eusc-de-east-1", false, false, "cloudformation.eusc-de-east-1.amazonaws.eu"),
        ] {
            let config = SdkConfig::builder().region(Region::new(region)).use_fips(fips).use_dual_stack(dual_stack);
            assert_eq!(SERVICE.url(&config.build()), Some(format!("https://{host}")));
        }
    }
}
