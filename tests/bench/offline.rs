//! `fairplay root`.

use std::io::{BufWriter, Write};

use fairplay_tests::binary;

use crate::measure::{best_of_three, with_memory};
use crate::{Table, baselines, load};

pub fn root(table: &mut Table) {
    let mut per_run = Vec::new();
    for count in [100_000, 1_000_000, 10_000_000] {
        let file = tempfile::NamedTempFile::new().expect("there is a temporary folder");
        let mut list = BufWriter::new(&file);
        (0..count)
            .try_for_each(|n| writeln!(list, "{}", load::fingerprint(n)))
            .and_then(|()| list.flush())
            .expect("it fits");
        let mut command = with_memory(binary("fairplay"));
        command.arg("root").arg(file.path());
        let ours = best_of_three(command);
        per_run.push(ours.seconds * 1e6 / count as f64);

        if count == 1_000_000 {
            let mut command =
                with_memory(std::env::current_exe().expect("this program has a path"));
            command.arg(baselines::RS_MERKLE).arg(file.path());
            let theirs = best_of_three(command);
            assert!(ours.stdout.contains(theirs.stdout.trim()), "the roots differ");
            table.judged(
                "`fairplay root`, 1 million",
                format!("{:.2} s, {:.0} MiB", ours.seconds, ours.mib),
                format!("rs_merkle: {:.2} s, {:.0} MiB", theirs.seconds, theirs.mib),
                "2× as fast, a third of the memory",
                ours.seconds * 2.0 <= theirs.seconds && ours.mib * 3.0 <= theirs.mib,
            );
        }
    }
    crate::days::judge_growth(table, "`fairplay root`", &per_run);
}
