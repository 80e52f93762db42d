use crate::config::Config;

const URL: &str = "[agent.mcp.wiki]\nurl = \"https://wiki.example/mcp\"\n";
const COMMAND: &str = "[agent.mcp.wiki]\ncommand = \"wiki-server\"\n";

fn parse(toml: &str) -> anyhow::Result<Config> {
    let folder = tempfile::tempdir()?;
    let variables = [("DATABASE_URL", "db://hunter2hunter2"), ("LOGIN", "Basic d2lraTpodW50ZXIy")];
    Config::parse(folder.path().join("sayso.toml"), toml, variables.into_iter().collect())
}

#[test]
fn whatever_env_names_is_secret_and_vars_are_not() {
    let config =
        parse(&format!("{COMMAND}env = [\"DATABASE_URL\"]\nvars = {{ ORG = \"acme-corp\", PORT = 80 }}")).unwrap();
    for secrets in [&config.settings.secrets, &config.agents.servers[0].masked] {
        assert_eq!(secrets.hide("acme-corp db://hunter2hunter2".into()), "acme-corp [secret hidden]");
    }
}

#[test]
fn a_header_from_the_environment_is_secret_with_or_without_its_scheme() {
    let toml = format!("{URL}headers = {{ X-Org = \"acme-corp\" }}\nheaders_env = {{ Authorization = \"LOGIN\" }}");
    let secrets = parse(&toml).unwrap().settings.secrets;
    assert_eq!(secrets.hide("acme-corp d2lraTpodW50ZXIy".into()), "acme-corp [secret hidden]");
}

#[test]
fn a_mistake_is_named() {
    for (table, keys, expected) in [
        (URL, "headers = { Authorization = \"Bearer x\" }", "for a secret write headers_env"),
        (URL, "headers = { X-Key = \"${KEY}\" }", "for a secret write headers_env"),
        (URL, "headers = { \"X Key\" = \"1\" }", "is not a header's name"),
        (URL, "headers = { Accept = \"1\" }", "set by the protocol"),
        (URL, "headers = { X-Key = \"1\\n2\" }", "must be one line"),
        (URL, "headers = { X-Key = \"1\" }\nheaders_env = { x-key = \"LOGIN\" }", "given twice"),
        (URL, "headers_env = { X-Key = \"UNSET\" }", "must name a variable that is set"),
        (URL, "token_env = \"DATABASE_URL\"\nheaders_env = { Authorization = \"LOGIN\" }", "only one of the two"),
        (URL, "client_secret_env = \"DATABASE_URL\"", "needs a `client_id`"),
        (URL, "vars = { ORG = \"acme\" }", "`vars` is for a command"),
        (COMMAND, "scopes = [\"read\"]", "`scopes` is for a server at a url"),
        (COMMAND, "env = [\"LOGIN\"]\nvars = { LOGIN = \"x\" }", "in both `env` and `vars`"),
    ] {
        let error = format!("{:#}", parse(&format!("{table}{keys}")).unwrap_err());
        assert!(error.contains(expected), "{error}");
    }
}
