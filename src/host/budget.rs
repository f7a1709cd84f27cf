//! The listing budget: how much of its prompt a host gives to skills, and what it cuts past that.

use schemars::JsonSchema;
use serde::Serialize;

/// All sizes are in characters, and hold for the host's default model.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub size: usize,
    /// What the host's own skills take of it.
    pub built_in: usize,
    /// The length of a skill's line without its description, given that of its name.
    pub bare_line: fn(usize) -> usize,
    /// What comes with a description, given the length of the skill's name.
    pub markup: fn(usize) -> usize,
    /// A description is never listed at greater length.
    pub longest_description: usize,
    pub descriptions: Descriptions,
    /// The host's setting that makes the budget larger.
    pub raised_by: &'static str,
}

/// What a host does with descriptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptions {
    /// It keeps each that still fits, in order, and lists every name.
    WholeOrNone,
    /// It shortens all of them to one length, and leaves skills out once their names do not fit.
    Shortened,
    /// It lists names only, and leaves out those that do not fit.
    Never,
}

/// The lengths of a skill's name and description.
#[derive(Clone, Copy)]
pub struct Listed {
    pub name: usize,
    pub description: usize,
}

/// An estimate of what a host's listing of skills comes to.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct BudgetUse {
    /// How many skills the host finds, with the user's own and the skills and commands of plugins.
    pub skills: usize,
    /// The characters that it would take to list them with nothing cut for lack of room.
    pub needed: usize,
    /// The characters that the host allows.
    pub budget: usize,
    /// How many are listed by name alone.
    pub without_description: usize,
    /// How many are listed with only the start of their description.
    pub shortened: usize,
    /// How many are not listed at all.
    pub left_out: usize,
}

impl Budget {
    pub fn spend(&self, skills: &[Listed]) -> BudgetUse {
        let mut usage =
            BudgetUse { skills: skills.len(), budget: self.size, ..BudgetUse::default() };
        let (mut names, mut descriptions) = (self.built_in, Vec::new());
        for skill in skills {
            names += (self.bare_line)(skill.name);
            if names > self.size && self.descriptions != Descriptions::WholeOrNone {
                usage.left_out += 1;
            }
            if self.descriptions != Descriptions::Never {
                descriptions.push(
                    skill.description.min(self.longest_description) + (self.markup)(skill.name),
                );
            }
        }
        usage.needed = names + descriptions.iter().sum::<usize>();
        let mut room = self.size.saturating_sub(names);
        if self.descriptions == Descriptions::WholeOrNone {
            for length in descriptions {
                match room.checked_sub(length) {
                    Some(rest) => room = rest,
                    None => usage.without_description += 1,
                }
            }
        } else if self.descriptions == Descriptions::Never || room == 0 {
            usage.without_description = usage.skills - usage.left_out;
        } else {
            // One that is within an equal share of the room stays whole, and leaves more for the rest.
            descriptions.sort_unstable();
            usage.shortened = descriptions.len();
            for length in descriptions {
                if length * usage.shortened > room {
                    break;
                }
                room -= length;
                usage.shortened -= 1;
            }
        }
        usage
    }
}
