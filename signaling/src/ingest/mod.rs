//! External screens: how the owner makes them, and how an encoder publishes to one over WHIP.

mod fragment;
pub mod resource;
mod screens;
mod whip;

use utoipa_axum::routes;

use crate::app::Routes;
pub use fragment::IceCredentials;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(screens::add))
        .routes(routes!(screens::list))
        .routes(routes!(screens::remove))
        .routes(routes!(screens::replace_token))
        .routes(routes!(whip::publish))
        .routes(routes!(whip::patch, whip::stop))
}
