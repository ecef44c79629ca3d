//! What a person and an agent say to each other, and what waits for a person's decision.

use crate::api::Person;
use crate::teach::Draft;
use crate::tools::Destructive;
use crate::{AgentId, DecisionId, DemonstrationId, MessageId, SkillId, UserId};

pub const MAX_TEXT_CHARS: usize = 4000;

crate::closed_set! {
    DecisionState {
        Pending = "pending",
        Approved = "approved",
        Rejected = "rejected",
        Expired = "expired",
        /// A newer draft took its place.
        Superseded = "superseded",
    }
}

crate::closed_set! {
    Author {
        Person = "person",
        Agent = "agent",
    }
}

crate::wire! {
    /// Each person has a conversation of their own with each agent.
    pub struct Message {
        pub id: MessageId,
        pub agent_id: AgentId,
        /// Whose conversation it is in.
        pub person: Person,
        pub author: Author,
        pub at: String,
        /// When the agent first read a person's message.
        pub read_at: Option<String>,
        pub body: MessageBody,
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum MessageBody {
        Text { text: String },
        /// Asks the agent to say how it is getting on.
        Nudge { text: Option<String> },
        /// A draft's card, with its decision as it stands now.
        Draft { decision: Box<Decision> },
        /// Recording stopped early, and the steps wait for Use what I have or Discard.
        /// `settled` once that is chosen.
        CutShort { demonstration_id: DemonstrationId, intent: String, steps: u32, settled: bool },
        /// `settled` once another try has been asked for, or the demonstration is gone.
        DraftFailed { demonstration_id: DemonstrationId, intent: String, settled: bool },
    }

    #[serde(deny_unknown_fields)]
    pub struct NewMessage {
        /// Only a nudge may have none.
        #[ts(optional)]
        pub text: Option<String>,
        #[ts(optional)]
        pub nudge: Option<bool>,
        /// For an agent: whom it answers. By default, whoever wrote to it last.
        #[ts(optional)]
        pub to: Option<UserId>,
    }

    pub struct Decision {
        pub id: DecisionId,
        pub agent_id: AgentId,
        pub agent_name: String,
        pub state: DecisionState,
        pub created_at: String,
        pub expires_at: String,
        pub decided_by: Option<Person>,
        pub decided_at: Option<String>,
        pub subject: Subject,
    }

    /// What is to be decided.
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum Subject {
        AdoptSkill {
            demonstration_id: DemonstrationId,
            intent: String,
            draft: Draft,
            steps: u32,
            secrets: u32,
            /// Set by approval.
            adopted: Option<Adopted>,
        },
        /// Lets the agent do actions of one class, for a time.
        Arm {
            class: Destructive,
            /// The action that was refused. Empty if a person armed the class unasked.
            action: String,
            url: Option<String>,
            /// The agent's own word for why.
            intent: Option<String>,
            /// How long an approval lasts.
            seconds: u32,
            /// Set by approval. Revoking brings it forward.
            armed_until: Option<String>,
            revoked: bool,
        },
    }

    #[serde(deny_unknown_fields)]
    pub struct NewArming {
        pub class: Destructive,
    }

    pub struct Adopted {
        pub skill_id: SkillId,
        pub name: String,
        /// Whether the name has a number because another Skill had it.
        pub suffixed: bool,
    }
}
