//! The window itself, and egui on it.

use std::num::NonZeroU32;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result};
use egui::ViewportId;
use egui_wgpu::winit::Painter;
use egui_wgpu::{RendererOptions, WgpuConfiguration, WgpuSetup};
use twinstep_formats::contain;
use winit::dpi::LogicalSize;
use winit::event::WindowEvent;
use winit::event_loop::ActiveEventLoop;
use winit::raw_window_handle::{HasWindowHandle, RawWindowHandle};
use winit::window::Window;

/// An NTSC picture's 448 lines, one and a half times, at 4:3.
const SIZE: LogicalSize<u32> = LogicalSize::new(896, 672);
const LEAST_SIZE: LogicalSize<u32> = LogicalSize::new(320, 240);
const BLACK: [f32; 4] = [0.0, 0.0, 0.0, 1.0];

pub struct Screen {
    painter: Painter,
    input: egui_winit::State,
    pub egui: egui::Context,
    pub window: Arc<Window>,
    /// Why the GPU's device can no longer draw.
    fault: Arc<OnceLock<String>>,
}

impl Screen {
    pub fn open(events: &ActiveEventLoop) -> Result<Self> {
        let attributes = Window::default_attributes()
            .with_title("Twinstep")
            .with_inner_size(SIZE)
            .with_min_inner_size(LEAST_SIZE);
        let window = events.create_window(attributes);
        Self::on(Arc::new(window.context("no window opens; `--headless` needs none")?), events)
    }

    /// A new GPU device, drawing in `window`.
    pub fn on(window: Arc<Window>, events: &ActiveEventLoop) -> Result<Self> {
        let egui = egui::Context::default();
        egui.set_theme(egui::Theme::Dark);
        egui.all_styles_mut(|style| style.spacing.scroll = egui::style::ScrollStyle::solid());
        // The swap chain's queue gives each frame at least one refresh, which evens out jitter.
        let wgpu_setup = WgpuSetup::from_display_handle(events.owned_display_handle());
        let configuration = WgpuConfiguration { wgpu_setup, ..WgpuConfiguration::default() };
        let options = RendererOptions { dithering: false, ..RendererOptions::default() };
        let mut painter =
            pollster::block_on(Painter::new(egui.clone(), configuration, false, options));
        pollster::block_on(painter.set_window(ViewportId::ROOT, Some(Arc::clone(&window))))
            .context("no graphics driver can draw in the window; `--headless` needs none")?;
        let scale = Some(window.scale_factor() as f32);
        let largest = painter.max_texture_side();
        let input =
            egui_winit::State::new(egui.clone(), ViewportId::ROOT, &window, scale, None, largest);
        let screen = Self { painter, input, egui, window, fault: Arc::default() };
        if let Some(device) = screen.device() {
            // Unless it has a handler, wgpu panics at an error.
            let [lost, failed] = [(); 2].map(|()| Arc::clone(&screen.fault));
            device.set_device_lost_callback(move |reason, message| {
                _ = lost.set(format!("{reason:?} {message}"));
            });
            device.on_uncaptured_error(Arc::new(move |error| _ = failed.set(error.to_string())));
        }
        Ok(screen)
    }

    /// winit has no drag and drop on Wayland.
    pub fn takes_drops(&self) -> bool {
        let handle = self.window.window_handle().map(|handle| handle.as_raw());
        !matches!(handle, Ok(RawWindowHandle::Wayland(_)))
    }

    pub fn device(&self) -> Option<wgpu::Device> {
        self.painter.render_state().map(|state| state.device)
    }

    /// Why this screen draws no more: a driver has been reset or updated, or a GPU unplugged.
    pub fn fault(&self) -> Option<&str> {
        self.fault.get().map(|cause| cause.trim())
    }

    /// egui's painter panics where a lost device refuses it a buffer.
    fn paint(&mut self, work: impl FnOnce(&mut Painter, &Arc<Window>)) {
        if self.fault().is_none() && contain(|| work(&mut self.painter, &self.window)).is_none() {
            _ = self.fault.set("it refused to draw".into());
        }
    }

    /// Gives egui an event.
    pub fn pass(&mut self, event: &WindowEvent) {
        if let WindowEvent::Resized(size) = event
            && let Some((width, height)) =
                NonZeroU32::new(size.width).zip(NonZeroU32::new(size.height))
        {
            self.paint(|painter, _| painter.on_window_resized(ViewportId::ROOT, width, height));
        }
        if self.input.on_window_event(&self.window, event).repaint {
            self.window.request_redraw();
        }
    }

    /// Returns how soon egui wants to draw again.
    pub fn draw(&mut self, contents: impl FnMut(&mut egui::Ui)) -> Duration {
        let mut output = self.egui.run_ui(self.input.take_egui_input(&self.window), contents);
        self.input.handle_platform_output(&self.window, output.platform_output);
        let shapes = self.egui.tessellate(output.shapes, output.pixels_per_point);
        self.paint(|painter, window| {
            painter.paint_and_update_textures(
                ViewportId::ROOT,
                output.pixels_per_point,
                BLACK,
                &shapes,
                &mut output.textures_delta,
                Vec::new(),
                window,
            );
        });
        output.textures_delta.clear();
        output.viewport_output.get(&ViewportId::ROOT).map_or(Duration::MAX, |it| it.repaint_delay)
    }
}
