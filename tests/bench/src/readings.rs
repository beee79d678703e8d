//! What measured processes report: words of the form `name=number`, anywhere in their output.

use anyhow::{Context, Result, ensure};

#[derive(Default)]
pub struct Readings {
    pub text: String,
}

impl Readings {
    pub fn all(&self, name: &str) -> impl Iterator<Item = f64> {
        let pairs = self.text.split_whitespace().filter_map(|word| word.split_once('='));
        pairs.filter(move |pair| pair.0 == name).filter_map(|pair| pair.1.parse().ok())
    }

    pub fn get(&self, name: &str) -> Result<f64> {
        self.all(name).next().with_context(|| format!("no `{name}=` in:\n{}", self.last_lines()))
    }

    /// Fails unless the receiver says that it has checked this many messages.
    pub fn require_checked(&self, count: u64) -> Result<()> {
        let checked = self.get("checked")?;
        ensure!(checked == count as f64, "{checked} messages were checked, not {count}");
        Ok(())
    }

    /// From the first send to the last receipt. A receiver that timed itself would miss the work
    /// that a sender had done ahead of it.
    pub fn seconds_for(&self, count: u64) -> Result<f64> {
        self.require_checked(count)?;
        let began = self.all("began").fold(self.get("began")?, f64::min);
        let nanos = self.get("ended")? - began;
        ensure!(nanos > 0.0, "the run ended before it began");
        Ok(nanos / 1e9)
    }

    pub fn last_lines(&self) -> String {
        let lines: Vec<_> = self.text.lines().collect();
        lines[lines.len().saturating_sub(20)..].join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_lasts_from_the_earliest_sender_and_must_be_complete() {
        let text = "[a] began=3000000000\n[b] began=1000000000\n[c] ended=5000000000 checked=7\n";
        let readings = Readings { text: text.into() };
        assert_eq!(readings.seconds_for(7).unwrap(), 4.0);
        assert!(readings.seconds_for(8).is_err());
        assert!(readings.get("end").is_err());
    }
}
