//! One end of the round trip of `programs/FramesRust.lf`. Each end borrows a frame, writes a number
//! at its start, sends it, and polls for the other's, as federates do while messages come this fast.
//!
//! The arguments are `ping` or `pong`, a folder for iceoryx2's files, a count, and a frame's size.

use std::error::Error;
use std::time::Instant;

use iceoryx2::prelude::*;
use iceoryx2::service::port_factory::PortFactory;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let [_, role, folder, count, size] = &Vec::from_iter(std::env::args())[..] else {
        return Err("expected a role, a folder, a count and a size".into());
    };
    let (is_ping, count, size) = (role == "ping", count.parse::<u64>()?, size.parse()?);

    set_log_level(LogLevel::Error);
    let mut config = Config::default();
    config.global.set_root_path(&Path::new(folder.as_bytes())?);
    let node = NodeBuilder::new().config(&config).create::<ipc::Service>()?;
    let open = |name: &str| -> Result<_> {
        let name = format!("{folder}/{name}").as_str().try_into()?;
        let service = node.service_builder(&name).publish_subscribe::<[u8]>();
        Ok(service.max_publishers(1).max_subscribers(1).history_size(0).open_or_create()?)
    };
    let (there, back) = (open("there")?, open("back")?);
    let (out, into) = if is_ping { (&there, &back) } else { (&back, &there) };
    let subscriber = into.subscriber_builder().create()?;
    let publisher = out.publisher_builder().initial_max_slice_len(size).create()?;

    let send = |number: u64| -> Result<()> {
        let mut frame = publisher.loan_slice_uninit(size)?;
        frame.payload_mut()[..8].write_copy_of_slice(&number.to_le_bytes());
        // SAFETY: the rest is shared memory, which starts as zeroes.
        unsafe { frame.assume_init() }.send()?;
        Ok(())
    };
    let receive = |number: u64| -> Result<()> {
        loop {
            match subscriber.receive()? {
                None => std::hint::spin_loop(),
                Some(frame) if frame.len() == size && frame[..8] == number.to_le_bytes() => {
                    return Ok(());
                }
                Some(_) => return Err(format!("frame {number} is wrong").into()),
            }
        }
    };

    if is_ping {
        let began = Instant::now();
        (0..count).try_for_each(|number| send(number).and_then(|()| receive(number)))?;
        println!("began=0 ended={} checked={count}", began.elapsed().as_nanos());
    } else {
        println!("ready=1");
        (0..count).try_for_each(|number| receive(number).and_then(|()| send(number)))?;
        // Its last frame goes with its publisher.
        while out.dynamic_config().number_of_subscribers() > 0 {
            std::thread::yield_now();
        }
    }
    Ok(())
}
