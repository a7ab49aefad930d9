use super::contract::{check_clarity_name, check_contract_name};
use super::transaction::{MAX_LEN, PAYLOAD};
use super::wire::{put_bytes, put_count, put_name};
use super::{ContractId, ParseError, Value, ensure};

/// Without a Clarity version, which selects the newest and is valid in every epoch.
const DEPLOY: u8 = 0x01;
const CALL: u8 = 0x02;

/// What a transaction does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Payload(Vec<u8>);

impl Payload {
    /// A call of a public function. Fails for a name or an argument that no node could decode.
    pub fn call(
        contract: &ContractId,
        function: &str,
        args: Vec<Value>,
    ) -> Result<Self, ParseError> {
        check_clarity_name(function)?;
        let mut out = vec![CALL];
        contract.write(&mut out);
        put_name(&mut out, function);
        put_count(&mut out, args.len());
        for (arg, position) in args.iter().zip(1..) {
            let bytes = arg.to_bytes();
            // Anyone can build a `Value`; the decoder is where its rules are.
            Value::from_bytes(&bytes)
                .map_err(|rule| ParseError::new(format!("argument {position}: {rule}")))?;
            out.extend(bytes);
        }
        Self::new(out)
    }

    /// The deployment of a contract, in the network's newest version of Clarity.
    pub fn deploy(name: &str, source: &str) -> Result<Self, ParseError> {
        check_contract_name(name)?;
        let allowed = |line: &str| line.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t'));
        if let Some(index) = source.split('\n').position(|line| !allowed(line)) {
            let rule =
                "a contract holds only printable ASCII, tabs and line feeds (no carriage returns)";
            return Err(ParseError::new(format!("line {}: {rule}", index + 1)));
        }
        let mut out = vec![DEPLOY];
        put_name(&mut out, name);
        put_bytes(&mut out, source.as_bytes());
        Self::new(out)
    }

    fn new(bytes: Vec<u8>) -> Result<Self, ParseError> {
        let payload = Self(bytes);
        ensure(payload.transaction_len() <= MAX_LEN, "a transaction is at most 2 MiB")?;
        Ok(payload)
    }

    /// The consensus encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.clone()
    }

    /// The length of the signed transaction, which is also the lowest fee in µSTX.
    pub fn transaction_len(&self) -> usize {
        PAYLOAD + self.0.len()
    }
}
