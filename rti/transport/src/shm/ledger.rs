//! The blocks that one peer has been lent. Each is kept until the peer gives it back.

use std::sync::Arc;

use super::block::Block;
use super::returns::{LOANS, Returned};

pub(crate) struct Ledger {
    returned: Returned,
    /// By the number of the loan.
    lent: Vec<Option<Arc<Block>>>,
    vacant: Vec<u16>,
}

impl Ledger {
    pub(crate) fn new(returned: Returned) -> Self {
        Self { returned, lent: vec![], vacant: vec![] }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.vacant.is_empty() && self.lent.len() == LOANS
    }

    /// Returns the number of the loan. The ledger is not full.
    pub(crate) fn add(&mut self, block: Arc<Block>) -> u16 {
        let loan = self.vacant.pop().unwrap_or_else(|| {
            self.lent.push(None);
            (self.lent.len() - 1) as u16
        });
        self.lent[usize::from(loan)] = Some(block);
        loan
    }

    /// Lets go of what has come back.
    pub(crate) fn settle(&mut self) {
        let outstanding = self.lent.len() - self.vacant.len();
        for (loan, is_abandoned) in self.returned.by_ref().take(outstanding) {
            if let Some(block) = self.lent.get_mut(usize::from(loan)).and_then(Option::take) {
                self.vacant.push(loan);
                if is_abandoned {
                    block.abandon();
                }
            }
        }
    }
}

/// The peer is gone, or is taken to be. It may have passed on what it had, or may only be frozen.
impl Drop for Ledger {
    fn drop(&mut self) {
        self.settle();
        self.lent.iter().flatten().for_each(|block| block.abandon());
    }
}
