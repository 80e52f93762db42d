//! Three gateways on one PostgreSQL store. These stop the server, so `.ci/run` runs them alone.

use std::time::Duration;

use fastrand::Rng;
use rustix::process::Signal;
use sqlx::{Connection, PgConnection};
use tokio::process::Command;

use super::checker;
use super::traffic::Traffic;
use crate::standins::model::Reply;
use crate::standins::{Say, Transcript};
use crate::world::{PLATFORMS, Process, World, new_postgres_database};

struct Cluster<'a> {
    world: &'a World,
    url: String,
    gateways: Vec<Process>,
    traffic: Traffic<'a>,
}

impl<'a> Cluster<'a> {
    /// The first gateway holds every platform, which makes it the busiest.
    async fn start(world: &'a World) -> Self {
        let url = new_postgres_database(None).await.expect("SAYSO_TEST_POSTGRES, as .ci/postgres sets it");
        world.set("store.url", url.as_str());
        let traffic = Traffic::prepare(world, Rng::with_seed(1)).await;
        let gateways = vec![world.start_program().await, world.spawn(&["run"]), world.spawn(&["run"])];
        for gateway in &gateways {
            gateway.logs("has a lease").await;
        }
        Self { world, url, gateways, traffic }
    }

    async fn bustle(&mut self) {
        for _ in 0..150 {
            self.traffic.make_a_move().await;
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    async fn check(&mut self) {
        println!("{:?}", checker::check(self.world, &mut self.traffic).await);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn killing_the_busiest_loses_nothing() {
    let world = World::across(&PLATFORMS).await;
    let mut cluster = Cluster::start(&world).await;
    cluster.bustle().await;
    cluster.gateways.remove(0).kill().await;
    cluster.bustle().await;
    cluster.check().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_frozen_gateway_is_replaced_and_does_no_harm_when_it_thaws() {
    let world = World::across(&PLATFORMS).await;
    let mut cluster = Cluster::start(&world).await;
    cluster.bustle().await;
    world.connected_by(async { cluster.gateways[0].signal(Signal::STOP) }).await;
    cluster.bustle().await;
    cluster.gateways[0].signal(Signal::CONT);
    cluster.gateways[0].logs("standing down").await;
    cluster.bustle().await;
    cluster.check().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_restart_of_the_database_is_survived() {
    let world = World::across(&PLATFORMS).await;
    let mut cluster = Cluster::start(&world).await;
    let control = async |verb: &[&str]| {
        let status = Command::new(std::env::var("SAYSO_TEST_PG_CTL").unwrap()).args(verb).status().await;
        assert!(status.unwrap().success());
    };
    cluster.bustle().await;
    control(&["stop", "-m", "immediate"]).await;
    cluster.bustle().await;
    control(&["start"]).await;
    cluster.bustle().await;
    cluster.check().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn conversations_are_shared_out_and_each_platform_has_one_reader() {
    let world = World::across(&PLATFORMS).await;
    let cluster = Cluster::start(&world).await;
    world.agent.script(|_| Reply::text("done"));
    let mut store = PgConnection::connect(&cluster.url).await.unwrap();
    let chats = PLATFORMS
        .map(|platform| world.cast_on(platform))
        .map(|cast| [cast.owner.dm, cast.team, cast.thread].map(|chat| (cast.owner, chat)));

    // The gateways race for each conversation, and on a busy machine one may win a whole round.
    for round in 1.. {
        world.agent.hold();
        for (n, (owner, chat)) in chats.as_flattened().iter().enumerate() {
            let question = format!("question {n} of round {round}.");
            owner.sends(*chat, Say { to_bot: chat.room != owner.dm.room, ..(&question).into() }).await;
            world.agent.asked(&question).await;
        }
        assert_eq!(world.agent.prompts().len(), 9 * round);
        let sql = "SELECT COUNT(DISTINCT holder) FROM assignments WHERE platform IS NULL";
        if sqlx::query_scalar::<_, i64>(sql).fetch_one(&mut store).await.unwrap() > 1 {
            break;
        }
        assert!(round < 20, "one gateway took every conversation");
        world.agent.release();
        let answered =
            |transcript: &Transcript| transcript.posts.iter().filter(|post| post.text.contains("done")).count();
        for platform in PLATFORMS {
            world
                .standin(platform)
                .transcript()
                .until("the replies", |transcript| (answered(transcript) >= 3 * round).then_some(()))
                .await;
        }
    }
    assert_eq!(world.discord.world().read(|discord| discord.identifies), 1);
}
