//! The AT-SPI calls that the tools make. A program may hang, end or lack any of them, and each of
//! those comes back as `None`.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::net::UnixStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use zbus::connection::Builder;
use zbus::{Connection, ObjectPath, OwnedObjectPath, OwnedVariant, Type};

use super::area::Area;
use crate::desktop::Display;

const ANSWER_WITHIN: Duration = Duration::from_secs(3);
/// A bus allows a client 128 by default.
const MAX_UNANSWERED: usize = 32;
const MAX_REPLY_BYTES: usize = 64 << 10;
const MAX_PATH_BYTES: usize = 512;

const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
const COMPONENT: &str = "org.a11y.atspi.Component";
const TEXT: &str = "org.a11y.atspi.Text";
const ON_SCREEN: u32 = 0;
const LABELLED_BY: u32 = 2;

/// A program's name on the bus, and a path in it.
pub type Object = (String, OwnedObjectPath);

/// The numbers are those of `AtspiStateType`.
#[derive(Clone, Copy)]
pub enum State {
    Checked = 4,
    Editable = 7,
    Expanded = 10,
    Focused = 12,
    MultiLine = 17,
    Selected = 23,
    Sensitive = 24,
    Showing = 25,
    Default = 39,
}

#[derive(Clone, Copy, Default)]
pub struct States(pub u64);

impl States {
    pub fn has(self, state: State) -> bool {
        self.0 & (1 << state as u8) != 0
    }
}

pub struct Bus {
    connection: Connection,
    room: Semaphore,
}

impl Bus {
    pub async fn connect(display: &Display) -> Option<Self> {
        let connecting = async {
            let builder = match &display.accessibility_bus {
                Some(path) => {
                    Builder::unix_stream(UnixStream::connect(path).await.ok()?.into_std().ok()?)
                }
                None => Builder::address(&*announced(display.session_bus.as_deref()?).await?),
            };
            builder.build().await.ok()
        };
        let connection = timeout(ANSWER_WITHIN, connecting).await.ok()??;
        Some(Self { connection, room: Semaphore::new(MAX_UNANSWERED) })
    }

    async fn call<T: DeserializeOwned + Type>(
        &self,
        (program, path): &Object,
        (interface, method): (&str, &str),
        body: impl Serialize + Type,
    ) -> Option<T> {
        let calling = async {
            let _room = self.room.acquire().await.ok()?;
            let (program, path) = (Some(program.as_str()), path.as_str());
            self.connection.call_method(program, path, Some(interface), method, &body).await.ok()
        };
        let reply = timeout(ANSWER_WITHIN, calling).await.ok()??;
        (reply.body().len() <= MAX_REPLY_BYTES).then_some(())?;
        reply.body().deserialize().ok()
    }

    async fn get<T: TryFrom<OwnedVariant>>(&self, of: &Object, name: (&str, &str)) -> Option<T> {
        let value: OwnedVariant =
            self.call(of, ("org.freedesktop.DBus.Properties", "Get"), name).await?;
        value.try_into().ok()
    }

    pub async fn programs(&self, most: i32) -> Vec<Object> {
        let root = ObjectPath::from_static_str_unchecked("/org/a11y/atspi/accessible/root");
        self.children(&("org.a11y.atspi.Registry".into(), root.into()), most).await.0
    }

    /// Also says whether there are more. A table can have millions, and makes each on demand.
    pub async fn children(&self, of: &Object, most: i32) -> (Vec<Object>, bool) {
        let count: i32 = self.get(of, (ACCESSIBLE, "ChildCount")).await.unwrap_or(0);
        let child = |at: i32| async move {
            let child: Object = self.call(of, (ACCESSIBLE, "GetChildAtIndex"), at).await?;
            (child.0.len() + child.1.len() <= MAX_PATH_BYTES).then_some(child)
        };
        let children = futures_util::future::join_all((0..count.min(most)).map(child)).await;
        (children.into_iter().flatten().collect(), count > most)
    }

    pub async fn states(&self, of: &Object) -> States {
        let words: Option<Vec<u32>> = self.call(of, (ACCESSIBLE, "GetState"), ()).await;
        match words.as_deref() {
            Some(&[low, high]) => States(u64::from(high) << 32 | u64::from(low)),
            _ => States::default(),
        }
    }

    pub async fn role(&self, of: &Object) -> Option<String> {
        self.call(of, (ACCESSIBLE, "GetRoleName"), ()).await
    }

    pub async fn name(&self, of: &Object) -> Option<String> {
        self.get(of, (ACCESSIBLE, "Name")).await
    }

    /// The name of the label that stands for it.
    pub async fn label(&self, of: &Object) -> Option<String> {
        let relations: Vec<(u32, Vec<Object>)> =
            self.call(of, (ACCESSIBLE, "GetRelationSet"), ()).await?;
        let (_, labels) = relations.iter().find(|(kind, _)| *kind == LABELLED_BY)?;
        self.name(labels.first()?).await
    }

    pub async fn area(&self, of: &Object) -> Option<Area> {
        let (x, y, width, height) = self.call(of, (COMPONENT, "GetExtents"), ON_SCREEN).await?;
        Some(Area::new(x, y, width, height))
    }

    /// In characters, like every place in a text.
    pub async fn length(&self, of: &Object) -> Option<i32> {
        self.get(of, (TEXT, "CharacterCount")).await
    }

    pub async fn text(&self, of: &Object, from: i32, to: i32) -> Option<String> {
        self.call(of, (TEXT, "GetText"), (from, to)).await
    }

    pub async fn caret(&self, of: &Object) -> Option<i32> {
        self.get(of, (TEXT, "CaretOffset")).await
    }

    pub async fn has_selection(&self, of: &Object) -> Option<bool> {
        self.call(of, (TEXT, "GetNSelections"), ()).await.map(|count: i32| count > 0)
    }

    /// That also ends a selection.
    pub async fn move_caret(&self, of: &Object, to: i32) -> Option<bool> {
        self.call(of, (TEXT, "SetCaretOffset"), to).await
    }

    pub async fn focus(&self, of: &Object) -> Option<bool> {
        self.call(of, (COMPONENT, "GrabFocus"), ()).await
    }
}

/// Where a person's own session says that its accessibility bus is.
async fn announced(session_bus: &str) -> Option<String> {
    let (session, name) = (Builder::address(session_bus).build().await.ok()?, Some("org.a11y.Bus"));
    let reply = session.call_method(name, "/org/a11y/bus", name, "GetAddress", &()).await.ok()?;
    let address: String = reply.body().deserialize().ok()?;
    // Other kinds of address dial out, or run a program.
    (address.starts_with("unix:") && !address.contains(';')).then_some(address)
}
