//! What `sayso doctor` says of a tool server.

use sayso_core::adapter::{Fault, Finding};

use super::Server;
use super::connection::ConnectError;
use super::settings::ServerAddress;

impl Server {
    /// Starts the server, and compares its tools with its settings.
    pub(crate) async fn diagnose(&self) -> Vec<Finding> {
        let name = self.name();
        let list = match self.tools(None).await {
            Ok(list) => list,
            Err(cause) => {
                let fault =
                    Fault::new(format!("The tool server `{name}` did not start: {cause}"), self.fix_for(&cause));
                return vec![Finding::Error(fault)];
            }
        };
        let offered: Vec<_> = list.tools.iter().map(|tool| tool.spec.name.as_str()).collect();
        let mut findings =
            vec![Finding::Ok { detail: format!("The tool server `{name}` offers: {}.", offered.join(", ")) }];
        for (key, named) in [("free", Some(&self.settings.free)), ("tools", self.settings.tools.as_ref())] {
            findings.extend(named.into_iter().flatten().filter(|tool| !list.names.contains(tool)).map(|tool| {
                Finding::Warning(Fault::new(
                    format!("The tool server `{name}` has no tool `{tool}`, which its {key} list names."),
                    format!("Choose among: {}.", list.names.join(", ")),
                ))
            }));
        }
        findings.extend(list.unusable.iter().map(|tool| {
            Finding::Warning(Fault::new(
                format!("The tool `{name}.{}` is left out, because {}.", tool.name, tool.reason),
                format!("Update the server, or list the tools that you want in tools under [agent.mcp.{name}]."),
            ))
        }));
        findings
    }

    fn fix_for(&self, cause: &ConnectError) -> String {
        let name = self.name();
        match (&self.settings.address, cause) {
            (ServerAddress::Url(remote), ConnectError::Unauthorized) if remote.has_fixed_authorization() => {
                format!("Renew the token that [agent.mcp.{name}] names.")
            }
            (_, ConnectError::Unauthorized) => {
                format!(
                    "Run `sayso mcp login {name}`, or name a key in token_env or headers_env under [agent.mcp.{name}]."
                )
            }
            _ => format!("Check the command or url under [agent.mcp.{name}], and name its variables in env."),
        }
    }
}
