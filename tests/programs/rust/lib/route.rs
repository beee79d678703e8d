use commands::Command;

pub fn home() -> Vec<Command> {
    vec![Command::Turn { degrees: -90.0 }, Command::Say(Some("été".into()))]
}
