//! Demonstrations, the drafts made from them, and Skills. Times are RFC 3339 in UTC.

use crate::api::Person;
use crate::steps::{Progress, Step, StepKind, Target};
use crate::{AgentId, DecisionId, DemonstrationId, NodeId, RunId, SessionId, SkillId};

pub const INTENT_CHARS: std::ops::RangeInclusive<usize> = 3..=120;
pub const MAX_TITLE_CHARS: usize = 80;
pub const MAX_DESCRIPTION_CHARS: usize = 200;
/// How long a draft waits for a decision, and a demonstration that was not adopted is kept.
pub const KEPT_DAYS: u32 = 30;

crate::closed_set! {
    DemonstrationState {
        Recording = "recording",
        Captured = "captured",
        Synthesising = "synthesising",
        SynthesisFailed = "synthesis-failed",
        Drafted = "drafted",
        Adopted = "adopted",
        Discarded = "discarded",
        /// Nobody decided on its draft in time.
        Expired = "expired",
    }
}

crate::closed_set! {
    /// Why recording stopped before the person finished. They choose what becomes of the steps.
    CutShort {
        Limit = "limit",
        ControlEnded = "control-ended",
        /// The steps never came from the node.
        Lost = "lost",
    }
}

crate::wire! {
    /// A session's newest demonstration, as its pages see it.
    pub struct Teaching {
        pub id: DemonstrationId,
        pub intent: String,
        pub state: DemonstrationState,
        pub paused: bool,
        pub cut_short: Option<CutShort>,
        pub progress: Progress,
    }

    pub struct Demonstration {
        pub id: DemonstrationId,
        pub agent_id: AgentId,
        pub agent_name: String,
        pub node_id: NodeId,
        pub node_name: String,
        pub session_id: SessionId,
        pub person: Person,
        pub intent: String,
        pub state: DemonstrationState,
        pub cut_short: Option<CutShort>,
        pub started_at: String,
        pub duration_ms: u32,
        pub progress: Progress,
        /// Empty in a list.
        pub steps: Vec<Step>,
        /// The positions in `steps`, from 0, that are kept out of the draft.
        pub omitted: Vec<u32>,
        pub draft: Option<Draft>,
        /// The newest decision on its draft.
        pub decision_id: Option<DecisionId>,
        pub skill_id: Option<SkillId>,
        /// The newest Run that drafted it.
        pub run_id: Option<RunId>,
        /// When it will be deleted.
        pub expires_at: Option<String>,
    }

    /// Asks for a draft, or for another.
    #[derive(Default)]
    #[serde(deny_unknown_fields)]
    pub struct Redraft {
        /// Replaces `omitted`.
        #[ts(optional)]
        pub omit: Option<Vec<u32>>,
    }

    /// Makes a demonstration of the steps that a session's take-overs left.
    #[serde(deny_unknown_fields)]
    pub struct NewDemonstration {
        pub session_id: SessionId,
        pub intent: String,
    }

    #[derive(Eq)]
    pub struct Draft {
        pub title: String,
        pub description: String,
        pub instructions: Vec<Instruction>,
        /// Asked for each time.
        pub inputs: Vec<SkillInput>,
        /// Asked for once. Their values were never captured.
        pub secrets: Vec<SkillInput>,
        /// Every site visited, in order.
        pub origins: Vec<String>,
        /// The model that worded it, if one did.
        pub model: Option<String>,
    }

    /// One numbered sentence, and the acts that carry it out.
    #[derive(Eq)]
    pub struct Instruction {
        pub text: String,
        pub actions: Vec<Action>,
    }

    /// A step, with a name in place of what the person gave it.
    #[derive(Eq)]
    pub struct Action {
        pub kind: StepKind,
        pub url: String,
        pub tab: u32,
        pub target: Option<Target>,
        /// As in a step, where it is the same each time. With an `input`, the default choice.
        pub value: Option<String>,
        /// The `name` of the input or the secret that gives the value.
        pub input: Option<String>,
    }

    #[derive(Eq)]
    pub struct SkillInput {
        /// Such as `invoice_number`. Unique among a draft's inputs and secrets.
        pub name: String,
        /// As the page calls it.
        pub label: String,
    }

    pub struct Skill {
        pub id: SkillId,
        /// Its identifier, such as `file-an-invoice-2`. Unique in the organization.
        pub name: String,
        /// The agent that owns it.
        pub agent_id: AgentId,
        pub agent_name: String,
        /// Whether every agent of the organization has it.
        pub shared: bool,
        pub approved_by: Person,
        pub created_at: String,
        #[serde(flatten)]
        pub draft: Draft,
    }

    #[serde(deny_unknown_fields)]
    pub struct SkillChange {
        pub shared: bool,
    }
}
