#![no_main]

libfuzzer_sys::fuzz_target!(init: hak_fuzz::write_corpus("ids"), |data: &[u8]| hak_fuzz::ids(data));
