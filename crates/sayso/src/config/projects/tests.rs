use crate::config::{AgentChoice, Config};
use crate::environment::Environment;

fn load(toml: &str) -> anyhow::Result<Config> {
    let keys = [("OPENAI_API_KEY", "key-of-openai"), ("MINE", "key-of-mine"), ("FORGE", "token-of-forge")];
    let folder = tempfile::tempdir().unwrap();
    Config::parse(folder.path().join("sayso.toml"), toml, Environment::from_iter(keys))
}

const TWO_PROJECTS: &str = r#"
    [agent]
    base_url = "https://a.example/v1"
    key_env = "MINE"
    model = "large"
    hosts = ["docs.example"]
    [projects.Shop]
    match = "telegram:-5"
    repository = "https://github.com/acme/shop"
    token_env = "FORGE"
    hosts = ["A.example", { name = "packages.example", token_env = "MINE" }]
    agent.model = "small"
    [projects.help]
    agent.base_url = "https://b.example/v1"
"#;

#[test]
fn a_project_takes_from_the_agent_what_it_leaves_unsaid_but_no_key_to_another_server() {
    let config = load(TWO_PROJECTS).unwrap();
    let described = config.projects.iter().map(|project| {
        let AgentChoice::Model(model) = &project.agents.agent else { panic!("no model") };
        let (name, key) = (model.model.as_ref().unwrap(), model.key.as_ref().unwrap().expose());
        format!("{} {name} {key} {}", project.policy.name, project.policy.hosts[0])
    });
    assert_eq!(
        described.collect::<Vec<_>>(),
        [
            "shop small key-of-mine a.example",
            "help large key-of-openai docs.example",
            "default large key-of-mine docs.example"
        ]
    );
    assert_eq!(config.settings.secrets.hide("token-of-forge".into()), sayso_core::secret::MASK);
    assert_ne!(config.projects[1].agents.workspace, config.projects[2].agents.workspace);
}

#[test]
fn a_wrong_project_is_refused_with_its_cause() {
    for (toml, cause) in [
        ("[projects.default]", "another name"),
        ("[projects.'../a']", "up to 32 letters"),
        ("[projects.a]\n[projects.A]", "already"),
        ("[projects.a]\nrepo = 'x'", "no key `repo`"),
        ("[projects.a]\nsetup = 'make'", "`setup` needs a `repository`"),
        ("[projects.a]\nhosts = ['https://a.example']", "not one exact host"),
        ("[projects.a]\nrepository = 'x'\ntoken_env = 'ghp_PASTED'", "must name a variable"),
        ("[projects.a]\nrepository = 'x'\nagent.workspace = 'y'", "not both"),
        ("agent.sandbox = 'off'\n[projects.a]\nrepository = 'x'", "needs the sandbox"),
        ("[projects.a]\n\nagent.kind = 'acp'", "line 3: a coding agent needs"),
    ] {
        let error = format!("{:#}", load(toml).unwrap_err());
        assert!(error.contains(cause) && !error.contains("PASTED"), "{error}");
    }
}
