//! `pmo replay`.

use crate::support::{Outcome, Sandbox};

struct Pool(Sandbox);

impl Pool {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("pool.src", "eins\nzwei\n");
        sandbox.write("moses.ini", "[feature]\n[weight]\nU= 1\nL= 1\nT= 0 0.5\n");
        sandbox.write(
            "pool",
            "0 ||| a ||| L= -3 T= 1 0 ||| 9\n0 ||| b ||| L= -1 T= 0 0 ||| 9\n0 ||| b ||| L= -2 T= \
             0 1 ||| 9\n1 ||| c ||| L= -1 T= 0 0 ||| 9\n1 ||| d ||| L= -2 T= 0 0 s_x= 1 ||| 9\n",
        );
        Self(sandbox)
    }

    fn decode(&self, input: &str, switches: &str) -> Outcome {
        self.0.write("input", input);
        self.0.run(&format!(
            "pmo replay --pool pool --pool-source pool.src -f moses.ini {switches} < input"
        ))
    }
}

#[test]
fn sentences_are_found_by_their_text() {
    let pool = Pool::new();
    assert_eq!(
        pool.decode("zwei\n\n eins\nzwei\n", "-threads 2 -v 0")
            .ok()
            .stdout,
        "c\n\nb\nc\n"
    );
    assert_eq!(
        pool.decode("", "-input-file pool.src").ok().stdout,
        "b\nc\n"
    );
    pool.decode("eins\ndrei\n", "").refused(&[
        "line 2",
        "`drei` is not among the stored sentences",
        "pool.src",
    ]);
}

#[test]
fn lists_are_ranked_numbered_and_cut_as_asked() {
    let pool = Pool::new();
    assert_eq!(
        pool.decode("zwei\neins\n", "-n-best-list list 2 distinct")
            .ok()
            .stdout,
        "c\nb\n"
    );
    assert_eq!(
        pool.0.read("list"),
        "0 ||| c  ||| L= -1 T= 0 0 ||| -1\n0 ||| d  ||| L= -2 T= 0 0 s_x= 1 ||| -2\n1 ||| b  ||| \
         L= -1 T= 0 0 ||| -1\n1 ||| a  ||| L= -3 T= 1 0 ||| -3\n"
    );
    assert_eq!(
        pool.decode("eins\n", "-n-best-list - 2").ok().stdout,
        "0 ||| b  ||| L= -1 T= 0 0 ||| -1\n0 ||| b  ||| L= -2 T= 0 1 ||| -1.5\n"
    );
}

#[test]
fn weights_on_the_command_line_override_the_config() {
    let pool = Pool::new();
    pool.0.write("sparse", "s_x 1.5\n");
    assert_eq!(
        pool.decode("eins\nzwei\n", "-weight-overwrite 'T= 3 x'")
            .ok()
            .stdout,
        "a\nc\n"
    );
    assert_eq!(
        pool.decode("eins\nzwei\n", "-weight-file sparse")
            .ok()
            .stdout,
        "b\nd\n"
    );
    assert_eq!(
        pool.decode("", "-show-weights -weight-overwrite 'T= -2 x'")
            .ok()
            .stdout,
        "L= 1.000000\nT= -2.000000 0.500000\nU UNTUNEABLE\n"
    );
}

#[test]
fn mistakes_are_refused() {
    let pool = Pool::new();
    pool.decode("eins\n", "-weight-overwrite 'T= 1'")
        .refused(&["`T` has 1 weights, but 2 values"]);
    pool.decode("eins\n", "-n-best-list list")
        .refused(&["FILE SIZE"]);
    pool.decode("eins\n", "-lattice-samples file 9")
        .refused(&["no lattice"]);
    pool.0.write("moses.ini", "[weight]\nl= 1\n");
    pool.decode("eins\n", "")
        .refused(&["`l` differs in letter case", "`L`"]);
    pool.0
        .run("pmo replay -f moses.ini")
        .refused(&["--pool NBEST"]);
}
