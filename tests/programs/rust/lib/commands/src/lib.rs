#[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Command {
    #[cfg(feature = "turning")]
    Turn {
        degrees: f32,
    },
    Say(Option<String>),
}
