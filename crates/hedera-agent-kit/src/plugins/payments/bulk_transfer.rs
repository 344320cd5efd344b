use hak_core::{Plan, StepOutcome, TransactionId};
use serde_json::{Value, json};

use crate::plugins::draft::payment::{IsPaid, Order, Payee, Payment};
use crate::plugins::draft::prelude::*;

pub(super) struct BulkTransfer;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Who gets how much.
    #[schemars(length(min = 1, max = 1000))]
    transfers: Vec<Payee>,
    /// A fungible token. Default: HBAR.
    #[schemars(extend("x-hak-decisive" = true))]
    token_id: Option<EntityId>,
    /// Sender. Default: your account.
    source_account_id: Option<Address>,
    /// Public note on every transaction, up to 100 bytes.
    transaction_memo: Option<String>,
}

#[async_trait]
impl Tool for BulkTransfer {
    type Params = Params;
    type Normalised = Payment;

    fn spec(&self, _: &Context) -> ToolSpec {
        let about = "Pays HBAR or a fungible token to up to 1,000 accounts, nine to a transaction. A payee who cannot be paid fails only that group of nine. The result lists who was paid and who was not.";
        ToolSpec::transaction(tool_names::BULK_TRANSFER_TOOL, "Bulk transfer", about)
            .schedulable_unlisted()
            .with_rows()
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Payment> {
        let order = Order {
            field: "transfers",
            payees: params.transfers,
            token: params.token_id,
            source: params.source_account_id,
            memo: params.transaction_memo,
        };
        Ok(order.without_zeros()?.resolve_all(cx).await?.merged())
    }

    async fn core_action(&self, payment: &Payment, _: &Context) -> Result<CoreAction> {
        let mut groups = payment.groups();
        let plan = groups.try_fold(Plan::default(), |plan, group| {
            plan.then(payment.transfer_to(group)?)
        })?;
        CoreAction::transaction(plan.independent())
    }

    fn without_rows(&self, payment: &Payment, is_paid: IsPaid<'_>) -> Option<Payment> {
        payment.without(is_paid)
    }

    fn report_steps(&self, payment: &Payment, steps: &[StepOutcome]) -> Output {
        // Creating a schedule pays nobody yet.
        if matches!(steps, [StepOutcome::Succeeded(receipt)] if receipt.schedule_id.is_some()) {
            return Output::default();
        }
        let mut roll = Roll::default();
        for (index, group) in payment.groups().enumerate() {
            for payee in group {
                roll.add(payee, steps.get(index).unwrap_or(&StepOutcome::NotSent));
            }
        }
        roll.report(payment)
    }
}

/// The payees, by what became of their transaction.
#[derive(Default)]
struct Roll {
    /// Account ids alone, so that a payroll of 1,000 does not fill a model's context.
    paid: Vec<Value>,
    paid_amount: Amount,
    unpaid: Vec<Value>,
    unknown: Vec<Value>,
    unsigned: usize,
}

impl Roll {
    fn add(&mut self, payee: &Payee, outcome: &StepOutcome) {
        let row = |code: &str, id: Option<TransactionId>| json!({ "accountId": payee.account_id, "amount": payee.amount, "reason": code, "transactionId": id });
        match outcome {
            StepOutcome::Succeeded(_) => {
                self.paid.push(payee.account_id.into());
                // The whole payment's total is known to fit.
                self.paid_amount = self
                    .paid_amount
                    .checked_add(payee.amount)
                    .unwrap_or(self.paid_amount);
            }
            StepOutcome::Failed {
                code,
                transaction_id,
                ..
            } => self.unpaid.push(row(code, *transaction_id)),
            StepOutcome::NotSent => self.unpaid.push(row("NOT_SENT", None)),
            StepOutcome::Returned(_) => self.unsigned += 1,
            StepOutcome::Unknown(id) => self.unknown.push(row("UNKNOWN", Some(*id))),
            _ => self.unknown.push(row("UNKNOWN", None)),
        }
    }

    fn report(self, payment: &Payment) -> Output {
        let count = payment.transfers.len();
        if self.unsigned == count {
            return Output::default();
        }
        let names =
            |rows: &[Value]| listed(rows.iter().filter_map(|row| row["accountId"].as_str()));
        let mut message = format!(
            "Paid {} to {} of {count} payees.",
            payment.worth(self.paid_amount),
            self.paid.len()
        );
        if !self.unpaid.is_empty() {
            message += &format!(
                " Not paid: {}. One payee who cannot be paid fails a whole group of nine; `unpaid` gives each reason. If a row must be corrected, send the corrected list with a new idempotencyKey and with paidRows set to \"skip\".",
                names(&self.unpaid)
            );
        }
        if !self.unknown.is_empty() {
            message += &format!(
                " These may have been paid, so do not pay them again: {}.",
                names(&self.unknown)
            );
        }
        Output::new(message)
            .with("paidAmount", self.paid_amount)
            .with("paid", self.paid)
            .with("unpaid", self.unpaid)
            .with("unknown", self.unknown)
    }
}
