//! Python's values, threads and clock readings in recordings and traces.

use super::build;

/// The lock can be neither pickled nor recorded, and stays within its federate.
const SENSING: &str = "target Python
    preamble {=
      import random, threading
      import numpy as np
    =}
    reactor Holder { input lock; reaction(lock) {= =} }
    reactor Sensor {
      output any
      output image: u8[_]
      physical action sensed
      holder = new Holder()
      reaction(startup) -> sensed, holder.lock {=
        holder.lock.set(threading.Lock())
        def sense():
            for size in 3, 50_000, 0:
                sensed.schedule(0, {'at': np.frombuffer(os.urandom(size), np.uint8), 'of': {'a', 'b'}})
        threading.Thread(target=sense).start()
      =}
      reaction(sensed) -> any, image {=
        any.set((sensed.value, lf.time.physical()))
        image.set(sensed.value['at'])
        if not sensed.value['at'].size: lf.request_stop()
      =}
    }
    reactor Viewer {
      input any
      input image: u8[_]
      reaction(any, image) {=
        sensed, time = any.value
        self.tracepoint_user_value('image size', image.value.size)
        print('seen', lf.tag(), time, sensed['at'].sum(), sensed['of'], image.value.sum())
      =}
    }
    federated reactor {
      sensor = new Sensor()
      viewer = new Viewer()
      sensor.any, sensor.image -> viewer.any, viewer.image
    }";

#[test]
fn a_run_replays_whole_alone_and_in_another_placement() {
    let project = build(SENSING);
    let seen = |name: &str, flags: &[&str]| {
        let ran = project.execute(name, flags);
        let lines = ran.assert_success().stdout.lines();
        Vec::from_iter(lines.filter_map(|line| Some(line.split_once("seen ")?.1.to_owned())))
    };
    let live = seen("Main", &["--record", "live", "--trace", "trace"]);
    assert_eq!(live.len(), 3);
    assert!(String::from_utf8_lossy(&project.read("trace")).contains("image size"));
    assert_eq!(seen("federate__viewer", &["--replay", "live"]), live);
    for placement in [&[][..], &["--one-process"]] {
        project.build_with(placement).assert_success();
        assert_eq!(seen("Main", &["--replay", "live", "--record", "again"]), live);
        project
            .lfc(&["diff", "live", "again"])
            .assert_prints("holder.lock")
            .assert_omits("first differ");
    }
}
