//! Keeps the page's types in step with this crate. `UPDATE=1 cargo test` rewrites them.

use deskside_protocol::*;
use ts_rs::{Config, TS};

macro_rules! declarations {
    ($($type:ty),* $(,)?) => {{
        let config = Config::default();
        [$(format!("export {}\n", <$type>::decl(&config))),*].join("\n")
    }};
}

#[test]
fn the_pages_types_match_the_wire_types() {
    let types = declarations! {
        UserId, AgentId, NodeId, SessionId, RunId, TaskId, AuditId,
        Quality, CloseReason, OpenReason, Channel, SessionState, RunState, AuditKind, Restarted,
        ProblemCode, ReleaseReason, Role, Policy,
        api::Problem, api::List<()>, api::SignIn, api::Me, api::Person, api::Agent, api::Node,
        api::Brief, api::OpenSession, api::Session, api::RunBinding, api::SessionTicket, api::Run,
        api::Task, api::TaskDetail, api::AuditRow, api::ControlSpan,
        control::ControlView, control::Mode, control::Request, control::Notice, control::Ask,
        input::Input, input::Button, input::Answer, input::Dialog, input::DialogKind, input::Prompt,
        input::PromptKind, input::Choice, input::File, input::Rect, input::Toolbar, input::Tab,
        input::Hint,
        profile::Isolation,
        profile::Profile,
        EnrolmentId, fleet::NodeState, fleet::Unwatchable, fleet::Capabilities, fleet::NodeChange,
        fleet::NewEnrolment, fleet::Enrolment, fleet::Fleet, fleet::FleetStop,
        link::Clock, link::Page,
        figures::ViewerRoute, figures::Experience, figures::LastHour, figures::Minute,
        viewer::FromPage, viewer::ToPage, viewer::View, viewer::Ice, viewer::IceServer,
        OrgId, InvitationId, TokenId, api::Member, people::SignInWays, people::ProviderSignIn,
        people::ProviderRedirect, people::Account, people::AccountChange, people::Invitation,
        people::InvitationOffer, people::ApiToken,
        channel::FromViewer, channel::ToViewer,
        terminal::TerminalId, terminal::ToTerminal, terminal::FromTerminal, terminal::TerminalError,
        agents::AgentState, agents::BrowserState, agents::BrowserOptions, agents::NewAgent,
        agents::AgentChange, agents::AgentWithTokens, agents::ScreenKind,
        RecordingId, DemonstrationId, SkillId, DecisionId, MessageId,
        recording::RecordingState, recording::NotRecorded, recording::RecordingView,
        recording::Recording, recording::Receipt, recording::ReceiptSession, recording::Cost,
        steps::StepKind, steps::Redaction, steps::TeachOrder, steps::Step, steps::Target,
        steps::Progress,
        teach::DemonstrationState, teach::CutShort, teach::Teaching, teach::Demonstration,
        teach::Draft, teach::Instruction, teach::Action, teach::SkillInput, teach::Skill,
        conversation::DecisionState, conversation::Author, conversation::Message,
        conversation::MessageBody, conversation::Decision, conversation::Subject,
        conversation::Adopted,
        tools::AccessLevel, tools::Destructive, tools::AgentTools, tools::AgentToolsChange,
        tools::Switches, tools::SwitchesChange, tools::VaultWithheld, tools::call::ToolCode,
        LoginId, tools::call::Hidden, vault::LoginField, vault::SavedLogin, vault::NewLogin,
        vault::SavedLoginChange,
        ScriptId, tools::call::Act, journal::Moment, journal::JournalEntry, journal::NewScript,
        journal::Script, journal::ScriptStep, journal::ReplayState, journal::Replay,
        journal::ReplayStop, conversation::NewArming,
        files::FileList, files::FileEntry, files::FileKind,
        containers::WorkspaceMode, containers::ContainerState, containers::Workspace,
        containers::NewContainer, containers::AgentContainer,
    };
    let types: String = types.lines().map(|line| format!("{}\n", line.trim_end())).collect();
    let expected = format!("// Generated from crates/protocol. Do not edit.\n\n{types}");
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/src/protocol.ts");
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(path, &expected).unwrap();
    }
    let actual = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(actual == expected, "web/src/protocol.ts is stale: run `UPDATE=1 cargo test`");
}
