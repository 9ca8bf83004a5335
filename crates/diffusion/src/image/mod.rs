//! Reading, fitting and writing pictures.

mod bitmap;
mod compare;
mod contact_sheet;
mod containers;
mod fit;
mod folder;
mod input;
mod lanczos;
pub(crate) mod maps;
mod mask;
mod output_file;
mod output_names;
mod picture;
mod read;

pub(crate) use bitmap::Bitmap;
pub use contact_sheet::ContactSheet;
pub(crate) use fit::Frame;
pub use folder::{Companions, FolderRun, FolderTask};
pub use input::InputPicture;
pub(crate) use input::{luma, over_white, signed_values};
pub(crate) use mask::Mask;
pub use output_file::OutputFile;
pub use output_names::OutputNames;
pub use picture::Picture;
pub(crate) use read::UNNAMED;
