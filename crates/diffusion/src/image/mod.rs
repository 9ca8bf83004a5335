//! Reading, fitting and writing pictures.

mod bitmap;
mod compare;
mod contact_sheet;
mod containers;
mod dpi;
mod encode;
mod enlarge;
mod exif;
mod fit;
mod folder;
mod format;
pub(crate) mod header;
mod input;
mod lanczos;
pub(crate) mod maps;
mod mask;
mod output_file;
mod output_names;
mod picture;
mod read;
mod strokes;

pub(crate) use bitmap::Bitmap;
pub use contact_sheet::ContactSheet;
pub(crate) use fit::Frame;
pub use folder::{Companions, FolderRun, FolderTask};
pub use format::PictureFormat;
pub use header::PictureHeader;
pub use input::InputPicture;
pub(crate) use input::{luma, over_white, signed_values};
pub(crate) use mask::Mask;
pub use output_file::OutputFile;
pub use output_names::OutputNames;
pub use picture::Picture;
pub(crate) use read::UNNAMED;
