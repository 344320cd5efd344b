/// Longer and greater than whatever follows a prefix in any table's key.
pub(super) const AFTER_ANY_SUFFIX: [u8; 64] = [0xff; 64];

/// A key whose bytes sort as its columns do.
pub(crate) trait StoreKey: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(bytes: &mut &[u8]) -> Option<Self>;

    fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(size_of::<Self>());
        self.write(&mut out);
        out
    }
}

impl StoreKey for () {
    fn write(&self, _: &mut Vec<u8>) {}

    fn read(_: &mut &[u8]) -> Option<Self> {
        Some(())
    }
}

/// The sign bit is flipped so that negative numbers sort first.
impl StoreKey for i64 {
    fn write(&self, out: &mut Vec<u8>) {
        (self ^ i64::MIN).to_be_bytes().write(out);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        StoreKey::read(bytes).map(|bytes| i64::from_be_bytes(bytes) ^ i64::MIN)
    }
}

impl<const N: usize> StoreKey for [u8; N] {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let (head, rest) = bytes.split_first_chunk()?;
        *bytes = rest;
        Some(*head)
    }
}

/// Takes all that is left, so it can only be the last column.
impl StoreKey for Vec<u8> {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(std::mem::take(bytes).to_vec())
    }
}

macro_rules! columns {
    ($($column:ident $index:tt),+) => {
        impl<$($column: StoreKey),+> StoreKey for ($($column,)+) {
            fn write(&self, out: &mut Vec<u8>) {
                $(self.$index.write(out);)+
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                Some(($($column::read(bytes)?,)+))
            }
        }
    };
}

columns!(A 0, B 1);
columns!(A 0, B 1, C 2);
columns!(A 0, B 1, C 2, D 3);
