use indelible::{agent, tool};

/// Reads a file.
#[tool]
fn read() {}

#[agent(
    model = "claude-opus-5-5",
    system = "You help.",
    tools(
        read(strict) as t0, read(strict) as t1, read(strict) as t2,
        read(strict) as t3, read(strict) as t4, read(strict) as t5,
        read(strict) as t6, read(strict) as t7, read(strict) as t8,
        read(strict) as t9, read(strict) as t10, read(strict) as t11,
        read(strict) as t12, read(strict) as t13, read(strict) as t14,
        read(strict) as t15, read(strict) as t16, read(strict) as t17,
        read(strict) as t18, read(strict) as t19, read(strict) as t20,
    ),
)]
struct Helper;

fn main() {}
