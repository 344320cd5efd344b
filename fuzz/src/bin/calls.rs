#![no_main]

libfuzzer_sys::fuzz_target!(init: hak_fuzz::write_corpus("calls"), |data: &[u8]| hak_fuzz::calls(data));
