//! A program written against the release's two libraries. It is never edited: a change that stops
//! it from compiling would break somebody's build.
//!
//! It builds each struct that users could build, matches each enum that they could match in full,
//! implements each trait, and gives every function its released signature.

/// Compiles only if each type has all of the traits.
macro_rules! have {
    ([$($bounds:tt)*] $($type:ty),+ $(,)?) => {
        const _: () = {
            const fn has<T: $($bounds)*>() {}
            $(has::<$type>();)+
        };
    };
}

/// Compiles only if each function has that signature.
macro_rules! signatures {
    ($($function:expr => $signature:ty;)+) => {
        $(const _: $signature = $function;)+
    };
}

mod chain_clients;
mod protocol;
