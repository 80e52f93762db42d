//! The console of the gateway in this process, and a browser with no scripts to visit it.

use std::net::TcpListener;
use std::sync::Mutex;

use reqwest::header::{CONTENT_TYPE, COOKIE, HeaderMap, LOCATION, ORIGIN, SET_COOKIE};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder};
use sayso::Config;
use url::form_urlencoded::Serializer;

use super::{Person, World};
use crate::standins::client_tls;

/// It keeps the login's cookie, and follows no redirect.
pub(crate) struct Browser {
    pub(crate) home: String,
    client: Client,
    cookie: Mutex<String>,
    token: Mutex<String>,
}

/// A response, read whole.
#[derive(Debug)]
pub(crate) struct WebPage {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) html: String,
}

impl World {
    /// Turns the console on from the next start, on a free port of loopback, and returns its address.
    pub(crate) fn use_console(&self) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        self.set("console.url", url.as_str());
        self.state(|state| state.console = Some(listener));
        url
    }

    /// As [`Self::use_console`], but leaves the port for the real program to take.
    pub(crate) fn use_console_in_program(&self) -> String {
        let url = self.use_console();
        self.state(|state| state.console = None);
        url
    }

    pub(super) async fn serve_console(&self, config: impl FnOnce() -> Config) {
        if let Some(listener) = self.state(|state| state.console.as_ref().map(|it| it.try_clone().unwrap())) {
            let config = config();
            self.in_gateway(async move |gateway| {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                tokio::spawn(axum::serve(listener, config.routes(gateway).unwrap()).into_future());
            })
            .await;
        }
    }
}

impl Person<'_> {
    /// Asks for a link in their direct chat.
    pub(crate) async fn console_link(&self) -> String {
        self.says("/console").await;
        link_in(&self.hears("signs you in").await.text)
    }

    pub(crate) async fn signs_in(&self) -> Browser {
        Browser::signed_in_by(&self.console_link().await).await
    }
}

/// Finds the sign-in link in a text.
pub(crate) fn link_in(text: &str) -> String {
    let mut words = text.split(|letter: char| letter.is_whitespace() || "<>()".contains(letter));
    words.find(|word| word.contains("/login/")).unwrap_or_else(|| panic!("no link in {text}")).to_owned()
}

impl Browser {
    pub(crate) fn new(home: &str) -> Self {
        let client = Client::builder().tls_backend_preconfigured((*client_tls()).clone()).no_proxy();
        let client = client.redirect(Policy::none()).build().unwrap();
        Self { home: home.to_owned(), client, cookie: Mutex::default(), token: Mutex::default() }
    }

    pub(crate) async fn signed_in_by(link: &str) -> Self {
        let browser = Self::new(link.split_once("/login/").unwrap().0);
        let answer = browser.confirms(link).await;
        assert_eq!((answer.status, answer.location()), (303, "/"), "{}", answer.html);
        let token = browser.get("/account").await.field("token");
        *browser.token.lock().unwrap() = token;
        browser
    }

    /// Presses the button on a link's page.
    pub(crate) async fn confirms(&self, link: &str) -> WebPage {
        self.post("/login", &[("link", link.rsplit('/').next().unwrap())]).await
    }

    pub(crate) fn cookie(&self) -> String {
        self.cookie.lock().unwrap().clone()
    }

    pub(crate) fn token(&self) -> String {
        self.token.lock().unwrap().clone()
    }

    pub(crate) async fn get(&self, path: &str) -> WebPage {
        self.send(self.request(Method::GET, path)).await
    }

    /// Submits a form as one of the console's own pages would.
    pub(crate) async fn post(&self, path: &str, fields: &[(&str, &str)]) -> WebPage {
        let token = self.token();
        self.send(self.form(path, &[fields, &[("token", &token)]].concat()).header(ORIGIN, &self.home)).await
    }

    /// Prepares a form with just these fields, and no origin.
    pub(crate) fn form(&self, path: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        let body = Serializer::new(String::new()).extend_pairs(fields).finish();
        self.request(Method::POST, path).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(body)
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.home)).header(COOKIE, self.cookie())
    }

    /// A cookie that the console deletes is kept, so that a test can show that it no longer works.
    pub(crate) async fn send(&self, request: RequestBuilder) -> WebPage {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let cookies = headers.get_all(SET_COOKIE).into_iter().filter_map(|line| line.to_str().ok()?.split(';').next());
        if let Some(login) = cookies.into_iter().find(|pair| pair.contains("sayso_login") && !pair.ends_with('=')) {
            login.clone_into(&mut self.cookie.lock().unwrap());
        }
        WebPage { status, headers, html: response.text().await.unwrap() }
    }
}

impl WebPage {
    /// The value of a header, or nothing.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub(crate) fn location(&self) -> &str {
        self.header(LOCATION.as_str())
    }

    /// The value of the first field with this name.
    pub(crate) fn field(&self, name: &str) -> String {
        let rest = self.html.split_once(&format!("name=\"{name}\" value=\""));
        rest.unwrap_or_else(|| panic!("no {name} in {}", self.html)).1.split('"').next().unwrap().to_owned()
    }
}
