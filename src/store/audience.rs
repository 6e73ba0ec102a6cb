//! Who may read a file, according to its mode and group. ACLs are not read.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Audience {
    #[default]
    Everyone,
    /// The owner, and the group with this id.
    Group(u32),
    Owner,
}

impl From<&Metadata> for Audience {
    /// Who can read a file, or search a directory.
    fn from(metadata: &Metadata) -> Self {
        let other_bit = if metadata.is_dir() { 0o1 } else { 0o4 };
        match (metadata.mode() & (other_bit << 3) != 0, metadata.mode() & other_bit != 0) {
            (true, true) => Self::Everyone,
            (true, false) => Self::Group(metadata.gid()),
            (false, _) => Self::Owner,
        }
    }
}

impl Audience {
    pub fn intersect(self, other: Self) -> Self {
        match (self, other) {
            (Self::Everyone, narrower) | (narrower, Self::Everyone) => narrower,
            _ if self == other => self,
            _ => Self::Owner,
        }
    }

    /// `mode` without the bits that would admit anyone else to a file of the group `group_id`.
    pub fn restrict_mode(self, mode: u32, group_id: u32) -> u32 {
        let denied_bits = match self {
            Self::Everyone => 0,
            Self::Group(allowed_id) if allowed_id == group_id => 0o007,
            Self::Group(_) | Self::Owner => 0o077,
        };
        mode & 0o7777 & !denied_bits
    }
}

#[cfg(test)]
mod tests {
    use super::Audience::{Everyone, Group, Owner};

    #[test]
    fn group_bits_remain_only_for_the_group_of_every_input() {
        for (first, second, expected) in [
            (Everyone, Everyone, 0o664),
            (Everyone, Group(7), 0o660),
            (Group(7), Group(7), 0o660),
            (Group(8), Everyone, 0o600),
            (Group(7), Group(8), 0o600),
            (Owner, Group(7), 0o600),
        ] {
            assert_eq!(first.intersect(second).restrict_mode(0o664, 7), expected, "{first:?}, {second:?}");
        }
    }
}
