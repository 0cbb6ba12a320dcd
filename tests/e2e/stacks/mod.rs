//! `ranklens stacks`, on jobs that really hang. Each test names its own job, so no other is traced.

mod real_programs;
