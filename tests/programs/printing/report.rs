macro_rules! here {
    () => {
        println!("@ {} {}", file!(), line!())
    };
}

/// Prints `partition 3 has no owner among ["a"]`.
fn report<'a>(owners: &'a [&'a str], partition: u32) {
    here!(); println!("partition {partition} has no owner among {owners:?}");
    here!(); println!(
        "the queue holds {:>6} messages, \
         of which {} are overdue",
        900, 12
    );
    here!(); println!(r#"the field "steps" must be a {{number}}"#);
}

fn main() {
    report(&["a"], 3);
}
