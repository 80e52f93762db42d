//! Sentences about requests to hosts.

use std::time::Duration;

use sayso_core::audit::HostReason;
use sayso_core::host::HostName;
use sayso_core::id::ProjectName;
use sayso_core::outbound::Text;
use sayso_core::policy::exit::AllowReason;
use sayso_core::proxy::Access;
use sayso_core::request::Request;
use sayso_core::time::spell;

use super::{card, count, prose, reason};

pub(super) fn verb(access: Access) -> &'static str {
    match access {
        Access::Read => "read from",
        Access::Send => "send data to",
    }
}

/// Renders the card for a request's attempt to reach a host.
pub(crate) fn card(request: &Request, host: &HostName, access: Access) -> Text {
    let risk = match access {
        Access::Read => prose("An address can carry data out too."),
        Access::Send => card::warning(prose("Anything in the workspace could be sent there.")),
    };
    card::headline(request, prose(&format!("wants to {} ", verb(access))).code(host)).below(risk)
}

/// Tells the requester that a host waits on a card. It leaves out the name, which the agent chose and no vet has read.
pub(crate) fn holding(access: Access) -> Text {
    prose(&format!("The agent needs a go-ahead to {} another server. I've asked, and will go on here.", verb(access)))
}

/// Tells the agent that a host is open, in the turn that a late approval starts.
pub(crate) fn opened(host: &HostName, access: Access) -> String {
    format!(
        "An approver has now allowed you to {} {host}. The message below is the earlier request again: finish what was \
         left undone for want of that host, and repeat nothing that is already done.",
        verb(access)
    )
}

/// Says why a request to a host did not go out, as a clause for the agent.
pub(crate) fn refusal(why: &HostReason) -> String {
    match why {
        HostReason::Held => "it waits for an approver. Do what you can without it, and say what is left; you will be asked to go on once it is approved".to_owned(),
        _ => clause(why),
    }
}

/// Says what became of a request to a host, as a clause for the audit.
pub(super) fn clause(why: &HostReason) -> String {
    match why {
        HostReason::Allowed(AllowReason::Listed) => "it is among the project's hosts".to_owned(),
        HostReason::Allowed(AllowReason::Rule(id)) => format!("rule {id} allows it"),
        HostReason::Allowed(AllowReason::Approved) => "an approver opened it for a day".to_owned(),
        HostReason::Refused(why) => reason::refused(why),
        HostReason::Held => "no rule allows it".to_owned(),
        HostReason::RefusedByTurn(why) => reason::turn_refusal(*why),
        HostReason::ReaderOnly => "this subagent may only read".to_owned(),
        HostReason::Unreachable => "no rule or approval can allow it".to_owned(),
    }
}

/// Renders the card that offers the hosts which a project's `setup` read.
pub(crate) fn read_by_setup(project: &ProjectName, hosts: &[HostName], grant_ttl: Duration) -> Text {
    let names: Vec<_> = hosts.iter().map(HostName::as_str).collect();
    let lead =
        prose("The `setup` of project ").bold(project).plain(format!(" read from {}:", count(hosts.len(), "host")));
    let reach = format!(" lets everyone in that project read from these with no card, for {}.", spell(grant_ttl));
    lead.block(names.join("\n")).plain("An address can carry data out too.\n\n").bold("Approve").plain(reach)
}

pub(crate) fn rules_made(rules: usize) -> Text {
    prose(&format!("That made {}, which `/guardrails list` shows.", count(rules, "rule")))
}
