//! Who may watch a node, and who may control it.

use deskside_protocol::{Policy, Role, UserId};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Access {
    /// The node's owner, whom no policy leaves out.
    pub owner: UserId,
    pub watch: Policy,
    pub control: Policy,
}

impl Access {
    /// The error is the policy that refuses.
    pub fn may_control(&self, user: UserId, role: Role) -> Result<(), Policy> {
        self.check(self.control, user, role)
    }

    /// Whoever may control may watch, so the wider policy decides.
    pub fn may_watch(&self, user: UserId, role: Role) -> Result<(), Policy> {
        self.check(self.watch.max(self.control), user, role)
    }

    fn check(&self, policy: Policy, user: UserId, role: Role) -> Result<(), Policy> {
        let included = match policy {
            Policy::Owner => false,
            Policy::Admins => role != Role::Member,
            Policy::Members => true,
        };
        if included || user == self.owner { Ok(()) } else { Err(policy) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_policy_lets_in_its_people_and_control_includes_watching() {
        let (owner, other) = (UserId::generate(), UserId::generate());
        for (policy, admin, member) in [
            (Policy::Owner, Err(Policy::Owner), Err(Policy::Owner)),
            (Policy::Admins, Ok(()), Err(Policy::Admins)),
            (Policy::Members, Ok(()), Ok(())),
        ] {
            let controls = Access { owner, watch: Policy::Owner, control: policy };
            let watches = Access { owner, watch: policy, control: Policy::Owner };
            assert_eq!(controls.may_control(owner, Role::Member), Ok(()));
            for (role, expected) in [(Role::Admin, admin), (Role::Member, member)] {
                assert_eq!(controls.may_control(other, role), expected);
                assert_eq!(controls.may_watch(other, role), expected);
                assert_eq!(watches.may_watch(other, role), expected);
                assert_eq!(watches.may_control(other, role), Err(Policy::Owner));
            }
        }
    }
}
