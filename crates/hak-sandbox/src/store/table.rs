use std::marker::PhantomData;

/// Every table. The numbers are stored, so they never change.
#[derive(Clone, Copy)]
pub(crate) enum Space {
    Controls = 0,
    Undo = 1,
    Counters = 2,
    Transactions = 3,
    TransactionsById = 4,
    TransactionsByAccount = 5,
    TransactionsByNft = 6,
    QueryPayments = 7,
    Settings = 8,
    Buckets = 9,

    Accounts = 10,
    Aliases = 11,
    HbarAllowances = 12,
    TokenAllowances = 13,
    NftOperators = 14,
    NftOperatorsBySpender = 15,

    Tokens = 20,
    Holdings = 21,
    HoldersByToken = 22,
    Nfts = 23,
    NftsByOwner = 24,
    Airdrops = 25,
    AirdropsByReceiver = 26,

    Schedules = 30,
    SchedulesByExpiry = 31,
    SchedulesByContent = 32,

    Topics = 40,
    TopicMessages = 41,
    TopicMessageTimes = 42,

    Files = 50,

    Contracts = 60,
    ContractSlots = 61,
    ContractResults = 62,
    ContractLogs = 63,
    ContractResultsByHash = 64,

    Pending = 70,
    PendingById = 71,

    Rates = 80,
}

/// A table with keys `K` and rows `V`. An index has `()` for its rows.
pub(crate) struct Table<K, V>(Space, PhantomData<fn(K) -> V>);

impl<K, V> Table<K, V> {
    pub(crate) const fn new(space: Space) -> Self {
        Self(space, PhantomData)
    }

    pub(super) fn space(self) -> u8 {
        self.0 as u8
    }
}

impl<K, V> Clone for Table<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Table<K, V> {}
