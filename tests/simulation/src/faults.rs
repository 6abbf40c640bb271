use fastrand::Rng;

/// What goes wrong on our side. Each `f64` is a chance, for one call, entry, batch or invocation.
#[derive(Debug, Clone, Copy, Default)]
pub struct Faults {
    /// The longest that a call takes in each direction, beyond one millisecond.
    pub latency_ms: u64,
    /// How far behind an index, or a read that is not consistent, is.
    pub lag_ms: u64,
    /// Whether each item reaches an index at a pace of its own, as it does from different partitions of a table.
    pub is_lag_uneven: bool,
    /// The stream hands out nothing, so fan-out comes late.
    pub is_stream_stopped: bool,
    /// Our own DNS resolver gives no answer, so every request waits out its time and is never made.
    pub is_resolver_silent: bool,
    /// A call is turned away.
    pub refusal: f64,
    /// A call takes effect, and its answer never arrives.
    pub lost_answer: f64,
    /// A call is given up on, and may take effect after its retry.
    pub stall: f64,
    /// A batch call leaves some of its keys or entries undone.
    pub partial: f64,
    /// A message is stored twice, or a batch of them is handed to two invocations at once.
    pub duplicate: f64,
    pub reorder: f64,
    /// A stream batch that succeeded comes again.
    pub replay: f64,
    pub crash: f64,
    pub missed_tick: f64,
    /// Lambda gives up on a stream batch, and writes it to the failure bucket.
    pub given_up: f64,
    /// A message or a stream batch vanishes. Only a repair makes up for that.
    pub loss: f64,
}

impl Faults {
    pub const NONE: Self = Self {
        latency_ms: 4,
        lag_ms: 0,
        is_lag_uneven: false,
        is_stream_stopped: false,
        is_resolver_silent: false,
        refusal: 0.0,
        lost_answer: 0.0,
        stall: 0.0,
        partial: 0.0,
        duplicate: 0.0,
        reorder: 0.0,
        replay: 0.0,
        crash: 0.0,
        missed_tick: 0.0,
        given_up: 0.0,
        loss: 0.0,
    };
    pub const OUTAGE: Self = Self { refusal: 1.0, missed_tick: 1.0, ..Self::NONE };

    /// Each kind is off, mild or severe, since one kind in plenty can hide what another would show.
    pub(crate) fn random(rng: &mut Rng) -> Self {
        let (latency_ms, lag_ms) = ([2, 10, 40, 300][rng.usize(..4)], [0, 100, 900, 60_000][rng.usize(..4)]);
        let is_lag_uneven = rng.bool();
        let loss = if rng.u8(..8) == 0 { 0.2 } else { 0.0 };
        let mut up_to = |severe: f64| [0.0, severe / 4.0, severe][rng.usize(..3)];
        Self {
            latency_ms,
            lag_ms,
            is_lag_uneven,
            refusal: up_to(0.4),
            lost_answer: up_to(0.25),
            stall: up_to(0.08),
            partial: up_to(0.5),
            duplicate: up_to(0.6),
            reorder: up_to(0.6),
            replay: up_to(0.5),
            crash: up_to(0.5),
            missed_tick: up_to(0.4),
            given_up: up_to(0.2),
            loss,
            ..Self::NONE
        }
    }
}
