//! Closed sets of states and reasons.

crate::closed_set! {
    /// Why a session ended.
    CloseReason {
        ClosedByUser = "closed-by-user",
        NoViewer = "no-viewer",
        SessionCeiling = "session-ceiling",
        Stalled = "stalled",
        NodeRestarted = "node-restarted",
        NodeUnavailable = "node-unavailable",
        Stopped = "stopped",
        AccessRevoked = "access-revoked",
        Abandoned = "abandoned",
        Error = "error",
        /// The agent was given another kind of screen.
        ScreenChanged = "screen-changed",
    }
}

crate::closed_set! {
    /// Why a span of control ended.
    ReleaseReason {
        GivenBack = "given-back",
        Idle = "idle",
        Disconnected = "disconnected",
        Ceiling = "ceiling",
        HandedOver = "handed-over",
        Revoked = "revoked",
        SessionEnded = "session-ended",
    }
}

impl ReleaseReason {
    /// Whether the controller had no say in it, and may have left a form half filled.
    pub const fn is_automatic(self) -> bool {
        !matches!(self, Self::GivenBack | Self::HandedOver)
    }
}

crate::closed_set! {
    /// A person's place in an organization.
    Role {
        Owner = "owner",
        Admin = "admin",
        Member = "member",
    }
}

crate::closed_set! {
    /// Who may watch, or control, a node besides its owner.
    Policy {
        Owner = "owner",
        Admins = "admins",
        Members = "members",
    }
}

crate::closed_set! {
    /// What happens to an agent's commands while a person has control.
    WhilePaused {
        Fail = "fail",
        Wait = "wait",
    }
}

crate::closed_set! {
    /// What opened a session.
    OpenReason {
        Watch = "watch",
        Whep = "whep",
    }
}

crate::closed_set! {
    /// What a session shows.
    Channel {
        Screen = "screen",
        Terminal = "terminal",
    }
}

crate::closed_set! {
    SessionState {
        /// Opened, with no picture from the node yet.
        Connecting = "connecting",
        Live = "live",
        Ended = "ended",
    }
}

crate::closed_set! {
    RunState {
        Running = "running",
        Succeeded = "succeeded",
        Failed = "failed",
        Cancelled = "cancelled",
        /// Not renewed, and its agent was silent.
        Expired = "expired",
    }
}

crate::closed_set! {
    AuditKind {
        SessionOpened = "session.opened",
        SessionClosed = "session.closed",
        ControlGranted = "control.granted",
        ControlReleased = "control.released",
        ControlRefused = "control.refused",
        ProfileReset = "profile.reset",
        ScreenAdded = "external-screen.added",
        ScreenTokenReplaced = "external-screen.token-replaced",
        ScreenRemoved = "external-screen.removed",
        PersonInvited = "person.invited",
        InvitationWithdrawn = "person.invitation-withdrawn",
        PersonJoined = "person.joined",
        PersonAdded = "person.added",
        RoleChanged = "person.role-changed",
        ResetLinkMade = "person.reset-link-made",
        PersonRemoved = "person.removed",
        AccountChanged = "account.changed",
        TokenCreated = "token.created",
        TokenRevoked = "token.revoked",
        OrganizationRenamed = "organization.renamed",
        WebhookChanged = "webhook.changed",
        NodeCodeIssued = "node.code-issued",
        NodeEnrolled = "node.enrolled",
        NodeChanged = "node.changed",
        NodeRevoked = "node.revoked",
        NodeRemoved = "node.removed",
        FleetStopped = "fleet.stopped",
        FleetResumed = "fleet.resumed",
        AgentCreated = "agent.created",
        AgentRenamed = "agent.renamed",
        AgentPinned = "agent.pinned",
        AgentConfigured = "agent.configured",
        AgentScreenChanged = "agent.screen-changed",
        AgentToolsChanged = "agent.tools-changed",
        AgentPaused = "agent.paused",
        AgentResumed = "agent.resumed",
        AgentArchived = "agent.archived",
        AgentRestored = "agent.restored",
        AgentTokensReplaced = "agent.tokens-replaced",
        ContainerCreated = "container.created",
        ContainerStarted = "container.started",
        ContainerStopped = "container.stopped",
        ContainerRemoved = "container.removed",
        FileRead = "file.read",
        FileWritten = "file.written",
        FileDeleted = "file.deleted",
        /// A session that should be recorded is not, or no longer. The reason says why.
        SessionUnrecorded = "session.unrecorded",
        DemonstrationStarted = "demonstration.started",
        DemonstrationFinished = "demonstration.finished",
        SkillAdopted = "skill.adopted",
        SkillRejected = "skill.rejected",
        SkillChanged = "skill.changed",
        SkillDeleted = "skill.deleted",
        LoginSaved = "login.saved",
        LoginChanged = "login.changed",
        LoginDeleted = "login.deleted",
        ArmingApproved = "arming.approved",
        ArmingRejected = "arming.rejected",
        ArmingRevoked = "arming.revoked",
        ScriptSaved = "script.saved",
        ScriptDeleted = "script.deleted",
        ScriptReplayed = "script.replayed",
    }
}

crate::closed_set! {
    /// The part of a screen that the node had to start again.
    Restarted {
        Browser = "browser",
        Capture = "capture",
        Desktop = "desktop",
    }
}

crate::closed_set! {
    /// The stable `code` of a problem document.
    ProblemCode {
        BadRequest = "bad-request",
        BadOffer = "bad-offer",
        /// The offer has no H.264 that we can send.
        NoH264 = "no-h264",
        /// `If-Match` names an ICE session that is not the current one.
        PreconditionFailed = "precondition-failed",
        PreconditionRequired = "precondition-required",
        TooLarge = "too-large",
        UnsupportedMediaType = "unsupported-media-type",
        Unauthenticated = "unauthenticated",
        Forbidden = "forbidden",
        CrossSite = "cross-site",
        NotFound = "not-found",
        MethodNotAllowed = "method-not-allowed",
        RateLimited = "rate-limited",
        NodeSessionLimit = "node-session-limit",
        OrgSessionLimit = "org-session-limit",
        ViewerLimit = "viewer-limit",
        ClientLimit = "client-limit",
        BrowserLimit = "browser-limit",
        SessionEnded = "session-ended",
        /// The node's control policy leaves this person out.
        ControlPolicy = "control-policy",
        /// Someone else has control, or is already asking for it.
        ControlHeld = "control-held",
        NotInControl = "not-in-control",
        AlreadyExtended = "already-extended",
        /// A profile is not reset under a Run.
        RunLive = "run-live",
        RunFinished = "run-finished",
        /// An admin has paused the agent, or a person has control of its computer.
        AgentPaused = "agent-paused",
        AgentArchived = "agent-archived",
        /// What is at that path stands in the way.
        FileConflict = "file-conflict",
        /// The agent's container, or its node's owner, does not allow that.
        ContainerConflict = "container-conflict",
        NodeOffline = "node-offline",
        NoBrowser = "no-browser",
        NoTerminal = "no-terminal",
        FleetStopped = "fleet-stopped",
        NodePaused = "node-paused",
        NodeDisabled = "node-disabled",
        NodeDraining = "node-draining",
        NotAttended = "not-attended",
        ClusterNode = "cluster-node",
        NoDisplay = "no-display",
        /// The node does not offer the agent's kind of screen.
        ScreenUnavailable = "screen-unavailable",
        CodeUnknown = "code-unknown",
        CodeUsed = "code-used",
        CodeExpired = "code-expired",
        CodeWithdrawn = "code-withdrawn",
        LastOwner = "last-owner",
        EmailTaken = "email-taken",
        WrongPassword = "wrong-password",
        /// The demonstration's state does not allow that.
        DemonstrationState = "demonstration-state",
        /// It was decided the other way, has expired, or has been superseded.
        AlreadyDecided = "already-decided",
        NoSteps = "no-steps",
        NotRecorded = "not-recorded",
        Unavailable = "unavailable",
        Internal = "internal",
    }
}
