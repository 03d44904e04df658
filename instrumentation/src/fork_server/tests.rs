//! The handshakes of each version of AFL++, played from recorded words.

use super::*;

/// Returns the greeting, and the words that the server was sent.
fn greet(words: &[u32]) -> (io::Result<Greeting>, Vec<u32>) {
    let (mut server, ForkServerEnds(mut control_pipe, mut status_pipe)) =
        ForkServer::prepare().unwrap();
    for word in words {
        status_pipe.write_all(&word.to_ne_bytes()).unwrap();
    }
    let greeting = server.shake_hands();
    drop(server);
    let mut sent = Vec::new();
    control_pipe.read_to_end(&mut sent).unwrap();
    let words = sent.as_chunks().0.iter().copied();
    (greeting, words.map(u32::from_ne_bytes).collect())
}

#[test]
fn each_greeting_tells_the_size_of_the_map_and_gets_its_reply() {
    let classic = [0];
    let old_with_size = [0xc200_0001 | 3608 << 1];
    let old_with_dictionary = [0xd200_0001 | 99 << 1, 4, 0x6362_6103];
    let new_with_dictionary = [0x4146_4c01, 0x801, 3609, 4, 0x6362_6103, 0x4146_4c01];
    for (words, size, reply) in [
        (&classic[..], 65536, vec![]),
        (&old_with_size, 3609, vec![]),
        (&old_with_dictionary, 100, vec![0x9000_0001]),
        (&new_with_dictionary, 3609, vec![0xbeb9_b3fe]),
    ] {
        let (greeting, sent) = greet(words);
        assert_eq!((greeting.unwrap().map_size, sent), (size, reply));
    }
}

#[test]
fn errors_are_explained() {
    for word in [0xf800_018f, 0xeffe_0001] {
        let error = greet(&[word]).0.unwrap_err();
        assert!(error.to_string().contains("larger than"));
    }
}

#[test]
fn tokens_and_shared_input_are_taken_in_both_greetings() {
    let old = [0x9100_0001, 4, 0x6362_6103];
    let new = [0x4146_4c01, 0x802, 4, 0x6362_6103, 0x4146_4c01];
    for words in [&old[..], &new] {
        let greeting = greet(words).0.unwrap();
        assert!(greeting.shares_input);
        assert_eq!(greeting.tokens, [b"abc"]);
    }
    assert_eq!(greet(&old).1, [0x9100_0001]);
}
