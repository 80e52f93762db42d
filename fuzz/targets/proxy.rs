//! A body that passes as a git fetch is text, and a call that the model proxy passes on would be passed on again.

#![no_main]

use endpoint::{Endpoint, ModelApi, ModelRoute};

#[path = "../../crates/sayso-sandbox/src/proxy/model/endpoint.rs"]
#[expect(dead_code, reason = "the proxy uses the rest")]
mod endpoint;
#[path = "../../crates/sayso-sandbox/src/proxy/http/git_fetch.rs"]
mod git_fetch;
#[path = "../../crates/sayso-sandbox/src/proxy/model/request.rs"]
#[expect(dead_code, reason = "the proxy uses the rest")]
mod request;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    if git_fetch::is_fetch(body) {
        assert!(str::from_utf8(body).is_ok_and(|text| text.chars().all(|c| c == '\n' || !c.is_control())));
    }
    let call = [br#"{"model":"m","#, body, b"}"].concat();
    for (api, endpoint) in [(ModelApi::Anthropic, Endpoint::Messages), (ModelApi::OpenAi, Endpoint::ChatCompletions)] {
        let route = ModelRoute { api, api_root: String::new(), key: None, models: vec!["m".into()], web_search: false };
        if let Ok(passed) = request::check(&route, endpoint, &call) {
            assert!(request::check(&route, endpoint, passed.body.as_bytes()).is_ok());
        }
    }
});
